"""Running a kernel on every core. Kernels release the GIL, so plain threads do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SPANS = 8  # for each core, at most


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES)


def spread(kernel: Callable[..., None], count: int, grain: int, *args: Any) -> None:
    """Call `kernel(first, stop, *args)` over `range(count)`, in spans of `grain` items or more.

    Each thread takes the next span when it is free, so one that wakes late or runs slowly holds nobody up.
    """
    if count < 2 * grain or CORES == 1:
        return kernel(0, count, *args)
    parts = min(SPANS * CORES, count // grain)
    spans = iter(list(pairwise(count * part // parts for part in range(parts + 1))))

    def work() -> None:
        for span in spans:
            kernel(*span, *args)

    running = [_pool().submit(work) for _ in range(min(CORES, parts) - 1)]
    work()
    for future in running:
        future.result()
