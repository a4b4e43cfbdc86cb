"""Values shared between processes. Neither side ever waits for the other, even one that died mid-write."""

import multiprocessing
import struct
import time
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

PROCESSES = multiprocessing.get_context("spawn")  # forking would copy onnxruntime's threads and open sockets

_HEADER = struct.Struct("<QQdQ")  # number, length in bytes, time, checksum


class Letter(NamedTuple):
    time: float  # on the monotonic clock, which all processes share
    values: NDArray[Any]


class Mailbox:
    """Keeps the last `depth` letters, for one writer and a reader in each process.

    A checksum shows a torn read on any processor, whatever order it makes stores visible in.
    """

    def __init__(self, capacity: int, depth: int = 2, dtype: DTypeLike = np.float32) -> None:
        self._dtype, self._depth = np.dtype(dtype), depth
        self._size = _HEADER.size + capacity * self._dtype.itemsize
        self._memory, self._posted = PROCESSES.RawArray("B", depth * self._size), PROCESSES.RawValue("Q", 0)
        self._read = 0

    def post(self, values: ArrayLike, stamp: float | None = None) -> None:
        data, number = np.asarray(values, self._dtype).tobytes(), self._posted.value + 1
        stamp, slot = time.monotonic() if stamp is None else stamp, self._slot(number)
        slot[_HEADER.size : _HEADER.size + len(data)] = data
        _HEADER.pack_into(slot, 0, number, len(data), stamp, _checksum(number, stamp, data))
        self._posted.value = number

    def peek(self) -> Letter | None:
        """The newest letter, if there is one."""
        return self._letter(self._posted.value)

    def take(self) -> Letter | None:
        """Like `peek`, but each letter only once."""
        number = self._posted.value
        if number == self._read or not (letter := self._letter(number)):
            return None
        self._read = number
        return letter

    def drain(self, most: int | None = None) -> list[Letter]:
        """The letters that have not been read and are still kept, oldest first."""
        posted = self._posted.value
        numbers, self._read = range(max(self._read, posted - (most or self._depth)) + 1, posted + 1), posted
        return [letter for letter in map(self._letter, numbers) if letter]

    def _slot(self, number: int) -> memoryview:
        at = number % self._depth * self._size
        return memoryview(self._memory).cast("B")[at : at + self._size]

    def _letter(self, wanted: int) -> Letter | None:
        slot = self._slot(wanted)
        number, length, stamp, checksum = _HEADER.unpack_from(slot)
        data = bytes(slot[_HEADER.size : _HEADER.size + length])
        whole = wanted and number == wanted and checksum == _checksum(number, stamp, data)
        return Letter(stamp, np.frombuffer(data, self._dtype)) if whole else None


def _checksum(number: int, stamp: float, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(struct.pack("<Qd", number, stamp)))
