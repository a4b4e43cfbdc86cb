"""Gates and course evaluation, in virtual time."""
