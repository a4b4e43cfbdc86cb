"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from tempfile import TemporaryFile
from typing import Any

MB = 1e6 if sys.platform == "darwin" else 1e3  # in the unit of `ru_maxrss`


def python(*arguments: object) -> tuple[bytes, float, float]:
    """Its output, the seconds from its start to its exit, and the most MB that any one of its processes held."""
    began, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with TemporaryFile() as said, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=said) as process:
        output, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
        if not output:
            said.seek(0)
            sys.exit(said.read().decode())
    return output, time.perf_counter() - began, usage.ru_maxrss / MB


def quadtool(*arguments: object) -> dict[str, Any]:
    """A command's summary, with the `wall` time and the `memory` of `python`."""
    output, wall, memory = python("-m", "quadtool", *arguments, "--json")
    if "error" in (summary := json.loads(output)):
        sys.exit(summary["error"])
    return summary | {"wall": wall, "memory": memory}


def taking_off(*arguments: object) -> tuple[float, float]:
    """The seconds until `sitl` takes off, when it is stopped, and its MB."""
    began, command = time.perf_counter(), [sys.executable, "-m", "quadtool", "sitl", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sitl:
        assert "taking off\n" in sitl.stderr
        wall = time.perf_counter() - began
        sitl.terminate()
        return wall, os.wait4(sitl.pid, 0)[2].ru_maxrss / MB


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
