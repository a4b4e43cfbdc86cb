"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from tempfile import TemporaryFile
from typing import Any


def python(*arguments: object) -> tuple[bytes, float, float]:
    """Its output, the seconds from its start to its exit, and the most MB that any one of its processes held."""
    began, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with TemporaryFile() as said, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=said) as process:
        output, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
        if not output:
            said.seek(0)
            sys.exit(said.read().decode())
    return output, time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def quadtool(*arguments: object) -> dict[str, Any]:
    """A command's summary, with the `wall` time and the `memory` of `python`."""
    output, wall, memory = python("-m", "quadtool", *arguments, "--json")
    if "error" in (summary := json.loads(output)):
        sys.exit(summary["error"])
    return summary | {"wall": wall, "memory": memory}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
