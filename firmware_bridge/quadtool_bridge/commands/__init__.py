"""One module for each command that runs on board, imported only when it is run."""
