"""Where compiled kernels are kept. The cache never serves old code, and no trouble with it stops a command."""

import fcntl
import hashlib
import importlib.util
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from threading import Thread
from typing import Any, BinaryIO

import numba
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

PATIENCE = 30  # s for another process to compile a kernel; it may have been suspended


@cache
def _fingerprint(module: str) -> str:
    """Hash of a module's source and of all it imports from this project."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    source = Path(spec.origin).read_text(encoding="utf-8")
    imported = re.findall(r"^from (quadtool\S*) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()[:16]


def _take(lock: BinaryIO) -> None:
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_EX)


class KernelCache(FunctionCache):
    @classmethod
    def of(cls, function: Callable[..., Any], variant: object) -> "KernelCache | None":
        """Numba notices a change only in the function's own file, so the folder is named after all that it imports."""
        users_folder = numba.config.CACHE_DIR
        folder = Path(users_folder or user_cache_path("quadtool")) / f"{_fingerprint(function.__module__)}-{variant}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            return None
        numba.config.CACHE_DIR = str(folder)
        try:
            result = cls(function)
        except RuntimeError:  # Numba could write nowhere
            return None
        finally:
            numba.config.CACHE_DIR = users_folder
        result._lock = folder / f"{function.__name__}.lock"
        return result

    def is_empty(self) -> bool:
        return not Path(self._cache_file._index_path).exists()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Processes take turns at a kernel, so that one compiles it and the others load it."""
        with ExitStack() as stack:
            with suppress(OSError):
                waiter = Thread(target=_take, args=[stack.enter_context(self._lock.open("ab"))], daemon=True)
                waiter.start()
                waiter.join(PATIENCE)
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except (OSError, EOFError, UnpicklingError):  # as after a power cut
            with suppress(OSError):
                self.flush()
            return None
        # The index is written first, so a failed write can leave it naming the code for other types.
        return found if found and found.signature.args == tuple(signature) else None

    def save_overload(self, *entry: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*entry)
