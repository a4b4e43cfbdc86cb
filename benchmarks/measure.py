"""What the benchmarks share."""

import json
import subprocess
import sys
import time
from typing import Any


def quadtool(*arguments: object) -> dict[str, Any]:
    """A command's summary, with `wall`: the seconds from starting Python to its exit."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "quadtool", *map(str, arguments), "--json"]
    summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)
    if "error" in summary:
        sys.exit(summary["error"])
    return summary | {"wall": time.perf_counter() - began}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
