"""Point clouds from real sensors, behind one interface."""
