"""A helper process that never outlives its parent."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.runtime.mailbox import PROCESSES

START_TIMEOUT = 180.0  # s; a first run compiles its kernels


class Lifeline:
    """The child's side. It is plain shared memory, so that no lock is left held by a process that is killed."""

    def __init__(self) -> None:
        self.ready = PROCESSES.RawValue("b", 0)
        self.last_words = PROCESSES.RawArray("c", 1024)

    def holds(self) -> bool:
        """Whether to go on. The first call tells the parent that the child is ready."""
        self.ready.value = 1
        parent = multiprocessing.parent_process()
        return parent is not None and parent.is_alive()


def end_with_parent() -> None:
    """For a child that never asks its lifeline: exit as soon as the parent has, even if that was killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _main(work: Callable[..., None], lifeline: Lifeline, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which still has a vehicle to land
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it cleans up what it started
    try:
        work(lifeline, *arguments)
    except (FlightError, InputError) as error:
        lifeline.last_words.value = str(error).encode()[:1000]


class Child:
    """Runs `work(lifeline, *arguments)` for the length of a `with` block."""

    def __init__(self, name: str, work: Callable[..., None], *arguments: Any) -> None:
        self._lifeline = Lifeline()
        self.process = PROCESSES.Process(target=_main, args=(work, self._lifeline, *arguments), name=name)

    def __enter__(self) -> "Child":
        self.process.start()
        return self

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not self._lifeline.ready.value:
            self.require_alive()
            if time.monotonic() > deadline:
                raise FlightError(f"the {self.process.name} did not start")
            time.sleep(0.01)

    def require_alive(self) -> None:
        if not self.process.is_alive():
            raise FlightError(
                self._lifeline.last_words.value.decode(errors="replace") or f"the {self.process.name} died"
            )

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.join(10)
        self.process.kill()
        self.process.join()
