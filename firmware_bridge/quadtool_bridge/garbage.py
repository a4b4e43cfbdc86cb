"""Pausing Python's garbage collector, for work that makes very many objects and keeps most of them."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def uncollected() -> Iterator[None]:
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


def imported(module: str) -> Any:
    """Imports make many objects and no garbage, and sweeping them again and again would slow all that follows."""
    if module not in sys.modules:
        with uncollected():
            importlib.import_module(module)
            gc.freeze()
    return sys.modules[module]
