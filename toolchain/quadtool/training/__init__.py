"""Runs: the two training stages and their checkpoints."""
