"""The flight log: writing it, reading it, and running it through the navigator again."""
