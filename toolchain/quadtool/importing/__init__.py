"""Reading the files of other tools: vehicle models and sites. Their frames are converted here, once."""
