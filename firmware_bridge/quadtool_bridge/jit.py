"""How every Numba function is compiled and cached."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numba
from llvmlite import binding
from numba.core.registry import CPUDispatcher

from quadtool_bridge.drafts import DraftCompiler, KernelCompiler
from quadtool_bridge.garbage import uncollected
from quadtool_bridge.kernel_cache import KernelCache

FEATURES = binding.get_host_cpu_features()
VECTOR = 16 if FEATURES.get("avx512f") else 8  # floats in the widest register
# Not "nnan" or "ninf": the checks for non-finite values must survive optimisation.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz", "reassoc", "afn"},
    "nogil": True,
    "no_cfunc_wrapper": True,
}


def _draft(function: Callable[..., Any], allocates: bool) -> Any:
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": allocates}
    return numba.njit(function, pipeline_class=DraftCompiler, **options)


class _Kernel(CPUDispatcher):
    """Python calls its machine code, and other kernels inline its draft."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        options = _OPTIONS | {"nopython": True, "_nrt": allocates}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._draft, self._kept = _draft(function, allocates), KernelCache.of(function, VECTOR)
        if self._kept:
            self._cache = self._kept

    @property
    def _numba_type_(self) -> Any:
        return self._draft._numba_type_

    def __reduce__(self) -> Any:
        return self.py_func.__qualname__  # by name, as a function is

    def compile(self, signature: Any) -> Any:
        with uncollected(), self._kept.turn() if self._kept else nullcontext():
            return super().compile(signature)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, or that allocates arrays. Another kernel always inlines it."""
    return _Kernel(function, allocates=True)


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that allocates nothing. It keeps no count of references to its arrays, so it is quicker to call."""
    return _Kernel(function, allocates=False)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is always inlined, since a call stops a loop from vectorising."""
    return _draft(function, allocates=False)


def will_be_kept(compiled: Any) -> bool:
    """Whether a kernel is not in the cache yet, but can be."""
    return bool(compiled._kept and compiled._kept.is_empty())


class Bound:
    """A kernel with its first arguments fixed. `call` spends no time on types: the rest must be like the `example`."""

    def __init__(self, compiled: Any, fixed: tuple[Any, ...], example: tuple[Any, ...]) -> None:
        self._made_of = compiled, fixed, example
        self.call = partial(compiled.compile(tuple(map(numba.typeof, fixed + example))), *fixed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bound, self._made_of
