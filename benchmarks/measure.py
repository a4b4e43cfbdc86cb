"""What the benchmarks share."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def quadtool(*arguments: object) -> dict[str, Any]:
    """A command's summary, with `wall`: the seconds from starting Python to its exit."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "quadtool", *map(str, arguments), "--json"]
    summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)
    if "error" in summary:
        sys.exit(summary["error"])
    return summary | {"wall": time.perf_counter() - began}


def calls_per_second(work: Callable[[], object]) -> float:
    """The best of five half-second spells, after a call that may compile."""
    work()
    rates = []
    for _ in range(5):
        began, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < 0.5:
            work()
            calls += 1
        rates.append(calls / seconds)
    return max(rates)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
