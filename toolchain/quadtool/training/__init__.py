"""Runs: what they hold, the settings that they use, and training one to its gates."""
