"""What `inspect` has to say of a file."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

MOST_LISTED = 12


class Description(NamedTuple):
    kind: str
    format: str
    lines: list[str]
    facts: dict[str, Any]  # for JSON
    draw: Callable[[Any], None] | None = None  # on a Matplotlib figure


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}" + ("" if number == 1 else "es" if thing.endswith("x") else "s")


def abridged(lines: Sequence[str]) -> list[str]:
    """A long list by its beginning and its end."""
    if len(lines) <= MOST_LISTED:
        return list(lines)
    return [*lines[: MOST_LISTED - 4], f"... {len(lines) - MOST_LISTED + 1:,} more (see --json) ...", *lines[-3:]]


def place(point: Sequence[float]) -> str:
    north, east, down = (round(float(value), 1) for value in point)
    words = "south" if north < 0 else "north", "west" if east < 0 else "east", "BELOW the ground" if down > 0 else "up"
    return ", ".join(f"{abs(value):g} m {word}" for value, word in zip((north, east, down), words, strict=True))
