"""The newest value, shared between processes. Neither side ever waits for the other, even one that died mid-write."""

import multiprocessing
import time
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.lanes import Array

PROCESSES = multiprocessing.get_context("spawn")  # forking would copy onnxruntime's threads and open sockets

_HEADER = 3  # checksum, length, time


class Letter(NamedTuple):
    time: float  # on the monotonic clock, which all processes share
    values: Array


class Mailbox:
    """For one writer. A checksum shows a torn read on any processor, whatever order it makes stores visible in."""

    def __init__(self, capacity: int) -> None:
        self._memory = PROCESSES.RawArray("d", _HEADER + capacity)
        self._last_taken = 0.0

    def post(self, values: ArrayLike, stamp: float | None = None) -> None:
        flat, shared = np.ravel(values), np.frombuffer(self._memory)
        end = _HEADER + len(flat)
        shared[1], shared[2], shared[_HEADER:end] = len(flat), time.monotonic() if stamp is None else stamp, flat
        shared[0] = zlib.crc32(shared[1:end].data)

    def peek(self) -> Letter | None:
        """The newest value; None if there is none, or if it is being written just now."""
        shared = np.frombuffer(self._memory)
        copy = shared[: _HEADER + int(shared[1])].copy()
        return Letter(copy[2], copy[_HEADER:]) if copy[2] and copy[0] == zlib.crc32(copy[1:].data) else None

    def take(self) -> Letter | None:
        """Like `peek`, but each value only once."""
        if self._memory[2] == self._last_taken or not (letter := self.peek()):
            return None
        self._last_taken = letter.time
        return letter
