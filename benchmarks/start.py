"""Time `quadtool --help`, and `quadtool sitl` until it takes off: the first time ever, and the next."""

import os
import tempfile
from statistics import median

from measure import python, row, taking_off


def seconds_of_help() -> float:
    return python("-m", "quadtool", "--help")[1]


row("`--help`", f"{median(seconds_of_help() for _ in range(9)):.2f} s")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["NUMBA_CACHE_DIR"] = folder
    for name in "the first `sitl`", "the next":
        row(name, f"{taking_off()[0]:.1f} s")
