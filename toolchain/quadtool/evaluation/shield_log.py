"""The log of the shield's interventions in one flight."""

import csv
from collections.abc import Iterable
from pathlib import Path

from quadtool_bridge.autonomy.navigator import Intervention

COLUMNS = "t", "cause", "x", "y", "z", "wanted_vx", "wanted_vy", "wanted_vz", "passed_vx", "passed_vy", "passed_vz"


def write_shield_log(trajectories: Path, name: str, interventions: Iterable[Intervention]) -> None:
    """In a folder of its own, so that the trajectories' folder holds one file for each world."""
    (folder := trajectories / "shield").mkdir(exist_ok=True)
    with (folder / f"{name}.csv").open("w", newline="") as file:
        rows = (
            [f"{i.time:.2f}", i.cause, *(f"{x:.3f}" for x in i.position + i.wanted + i.passed)] for i in interventions
        )
        csv.writer(file).writerows([COLUMNS, *rows])
