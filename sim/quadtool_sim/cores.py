"""Running a kernel on every core. Kernels release the GIL, so plain threads do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES)


def spread(kernel: Callable[..., None], count: int, grain: int, *args: Any) -> None:
    """Call `kernel(first, stop, *args)` over `range(count)`, waking a thread only for `grain` items or more."""
    if count < 2 * grain or CORES == 1:
        return kernel(0, count, *args)
    parts = min(CORES, count // grain)
    own, *others = pairwise(count * part // parts for part in range(parts + 1))
    running = [_pool().submit(kernel, *span, *args) for span in others]
    kernel(*own, *args)
    for future in running:
        future.result()
