"""Time `quadtool --help`, and `quadtool sitl` until it takes off: the first time ever, and the next."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from measure import row

QUADTOOL = sys.executable, "-m", "quadtool"


def seconds_of_help() -> float:
    began = time.perf_counter()
    subprocess.run([*QUADTOOL, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def seconds_to_take_off(folder: str) -> float:
    began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": folder}
    with subprocess.Popen([*QUADTOOL, "sitl"], cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as sitl:
        assert "taking off\n" in sitl.stderr
        seconds = time.perf_counter() - began
        sitl.terminate()
    return seconds


row("`--help`", f"{median(seconds_of_help() for _ in range(9)):.2f} s")
with tempfile.TemporaryDirectory() as folder:
    for name in "the first `sitl`", "the next":
        row(name, f"{seconds_to_take_off(folder):.1f} s")
