"""Saying what is understood of a file, in a few lines or as a picture."""
