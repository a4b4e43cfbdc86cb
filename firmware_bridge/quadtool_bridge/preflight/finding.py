"""What a check reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    problem: str
    fix: str
    parameter: str | None = None
    wanted: float | None = None  # a value of the parameter that would do, unless only the user can choose one
    blocks: bool = True  # False for what is worth knowing, but no reason to stay on the ground
