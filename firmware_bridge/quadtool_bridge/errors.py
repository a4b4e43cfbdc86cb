"""The two ways a command can fail that are not bugs."""

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130  # exit codes


class InputError(Exception):
    """Something the user supplied is wrong. The message is one line that names the cause."""


class FlightError(Exception):
    """A flight cannot go on. The message is one line that names the cause."""


def printable(text: str) -> str:
    """With line breaks and terminal codes spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
