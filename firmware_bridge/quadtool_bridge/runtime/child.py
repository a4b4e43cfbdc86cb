"""A helper process that never outlives its parent."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable
from multiprocessing.heap import Arena
from multiprocessing.reduction import ForkingPickler
from typing import Any

from quadtool_bridge.errors import BAD_INPUT, FlightError, InputError
from quadtool_bridge.runtime.mailbox import PROCESSES

START_TIMEOUT = 900.0  # s; a first run compiles its kernels, perhaps on a slow computer
LAST_WORK_TIME = 8.0  # s that a child has to end by itself


class Lifeline:
    """The child's side. It is plain shared memory, so that no lock is left held by a process that is killed."""

    def __init__(self) -> None:
        self.ready, self.released = PROCESSES.RawValue("b", 0), PROCESSES.RawValue("b", 0)
        self.last_words = PROCESSES.RawArray("c", 1024)

    def holds(self) -> bool:
        """Whether to go on. The first call tells the parent that the child is ready."""
        self.ready.value = 1
        parent = multiprocessing.parent_process()
        return not self.released.value and parent is not None and parent.is_alive()


def end_with_parent() -> None:
    """For a child that never asks its lifeline: exit as soon as the parent has, even if that was killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Sealed:
    """Goes through shared memory. Otherwise the parent would wait on a full pipe while the child starts."""

    def __init__(self, *contents: Any) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        packed = zlib.compress(ForkingPickler.dumps(self._contents), 1)
        # Not a RawArray, which could share a file with the contents: a process cannot be handed one file twice.
        self._shared = Arena(len(packed))
        self._shared.buffer[:] = packed
        return bytes, (bytes(ForkingPickler.dumps(self._shared)),)


def _main(sealed: bytes) -> None:
    for kind in signal.SIGINT, signal.SIGHUP:  # these are for the parent, which still has a vehicle to hand over
        signal.signal(kind, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it cleans up what it started
    work, lifeline, *arguments = ForkingPickler.loads(zlib.decompress(ForkingPickler.loads(sealed).buffer))
    try:
        work(lifeline, *arguments)
    except (FlightError, InputError) as error:
        lifeline.last_words.value = str(error).encode()[:1000]
        sys.exit(BAD_INPUT if isinstance(error, InputError) else 1)


class Child:
    """Runs `work(lifeline, *arguments)` for the length of a `with` block."""

    def __init__(self, name: str, work: Callable[..., None], *arguments: Any) -> None:
        self._lifeline = Lifeline()
        self._sealed = _Sealed(work, self._lifeline, *arguments)  # its memory must outlast the child's start
        self.process = PROCESSES.Process(target=_main, args=(self._sealed,), name=name)

    def __enter__(self) -> "Child":
        self.process.start()
        return self

    def wait_until_ready(self, pause: Callable[[float], None] = time.sleep) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not self._lifeline.ready.value:
            self.require_alive()
            if time.monotonic() > deadline:
                raise FlightError(f"the {self.process.name} did not start")
            pause(0.01)

    def require_alive(self) -> None:
        if not self.process.is_alive():
            raise (InputError if self.process.exitcode == BAD_INPUT else FlightError)(
                self._lifeline.last_words.value.decode(errors="replace") or f"the {self.process.name} died"
            )

    def release(self) -> None:
        """Ask it to end."""
        self._lifeline.released.value = 1

    def __exit__(self, *_: object) -> None:
        self.release()
        self.process.join(LAST_WORK_TIME if self._lifeline.ready.value else 0)
        self.process.terminate()
        self.process.join(10)
        self.process.kill()
        self.process.join()
