"""Fitting an airframe to a PX4 flight log."""
