"""Many trainings at once: sweeps, and the tables of the two papers."""
