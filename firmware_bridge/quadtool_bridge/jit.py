"""How every Numba function is compiled and cached."""

import hashlib
import importlib.util
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

# Not "nnan" or "ninf": the checks for non-finite values must survive optimisation.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "arcp", "nsz", "reassoc", "afn"}, "nogil": True}


@cache
def _fingerprint(module: str) -> str:
    """Hash of a module's source and of all it imports from this project."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    source = Path(spec.origin).read_text(encoding="utf-8")
    imported = re.findall(r"^from (quadtool\S*) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()[:16]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls.

    Another kernel always inlines it. A call would go to whichever copy was loaded first, and copies round differently.
    Numba's cache notices a change only in the function's own file, so the folder is named after everything it imports.
    """
    users_folder = numba.config.CACHE_DIR
    folder = Path(users_folder or user_cache_path("quadtool")) / _fingerprint(function.__module__)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    numba.config.CACHE_DIR = str(folder)
    try:
        return numba.njit(
            function, cache=os.access(folder, os.W_OK), forceinline=True, no_cfunc_wrapper=True, **_OPTIONS
        )
    finally:
        numba.config.CACHE_DIR = users_folder


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is always inlined, since a call stops a loop from vectorising."""
    return numba.njit(
        function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS
    )
