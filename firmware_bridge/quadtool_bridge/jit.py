"""How every Numba function is compiled and cached."""

import hashlib
import importlib.util
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

from quadtool_bridge.drafts import DraftCompiler, Kernel, KernelCompiler

# Not "nnan" or "ninf": the checks for non-finite values must survive optimisation.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz", "reassoc", "afn"},
    "nogil": True,
    "no_cfunc_wrapper": True,
}


@cache
def _fingerprint(module: str) -> str:
    """Hash of a module's source and of all it imports from this project."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    source = Path(spec.origin).read_text(encoding="utf-8")
    imported = re.findall(r"^from (quadtool\S*) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()[:16]


def _draft(function: Callable[..., Any], allocates: bool) -> Any:
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": allocates}
    return numba.njit(function, pipeline_class=DraftCompiler, **options)


def kernel(function: Callable[..., Any], allocates: bool = True) -> Callable[..., Any]:
    """Compile a function that Python calls, or that allocates arrays. Another kernel always inlines it.

    Numba's cache notices a change only in the function's own file, so the folder is named after everything it imports.
    """
    compiled = Kernel(
        function, targetoptions=_OPTIONS | {"nopython": True, "_nrt": allocates}, pipeline_class=KernelCompiler
    )
    compiled.draft = _draft(function, allocates)
    users_folder = numba.config.CACHE_DIR
    folder = Path(users_folder or user_cache_path("quadtool")) / _fingerprint(function.__module__)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        numba.config.CACHE_DIR = str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that allocates nothing. It keeps no count of references to its arrays, so it is quicker to call."""
    return kernel(function, allocates=False)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is always inlined, since a call stops a loop from vectorising."""
    return _draft(function, allocates=False)


class Bound:
    """A kernel with its first arguments fixed. `call` spends no time on types: the rest must be like the `example`."""

    def __init__(self, compiled: Any, fixed: tuple[Any, ...], example: tuple[Any, ...]) -> None:
        self._made_of = compiled, fixed, example
        self.call = partial(compiled.compile(tuple(map(numba.typeof, fixed + example))), *fixed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bound, self._made_of
