"""Flight logic with no I/O and no clock, shared by training, evaluation and the runtime."""
