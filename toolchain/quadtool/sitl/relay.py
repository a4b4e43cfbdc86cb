"""The line between the simulated autopilot and the runtime, which a drill can cut."""

import os
import socket
import time
import tty
from collections import deque
from contextlib import suppress

from quadtool_bridge.link.transport import Transport
from quadtool_bridge.ports import bound

BITS_PER_BYTE = 10
MOST_BACKLOG = 0.1  # s of bytes on a serial line; more are dropped, as by a full buffer


class Relay:
    """Over loopback UDP. It answers whichever runtime last spoke, since one that restarts has a new port."""

    def __init__(self, autopilot: Transport) -> None:
        self._autopilot, self.cut = autopilot, False
        self._open()
        autopilot.tap = lambda data: None if self.cut else self._pass_down(data)

    def pump(self) -> None:
        with suppress(BlockingIOError):
            while data := self._read():
                if not self.cut:
                    self._pass_up(data)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._autopilot.tap = None
        self._shut()

    def _shut(self) -> None:
        self._socket.close()

    def _open(self) -> None:
        self._socket = bound(socket.SOCK_DGRAM, ("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._runtime: tuple[str, int] | None = None
        self.url = f"udpout:127.0.0.1:{self._socket.getsockname()[1]}"

    def _read(self) -> bytes:
        data, self._runtime = self._socket.recvfrom(65536)
        return data

    def _pass_up(self, data: bytes) -> None:
        self._autopilot.write(data)

    def _pass_down(self, data: bytes) -> None:
        if self._runtime:
            with suppress(BlockingIOError):
                self._socket.sendto(data, self._runtime)


class _Wire:
    """One direction of a serial line."""

    def __init__(self, baud: int) -> None:
        self._byte_time, self._free = BITS_PER_BYTE / baud, 0.0
        self._queue: deque[tuple[float, bytes]] = deque()

    def put(self, data: bytes) -> None:
        if self._free < (now := time.monotonic()) + MOST_BACKLOG:
            self._free = max(self._free, now) + len(data) * self._byte_time
            self._queue.append((self._free, data))

    def arrived(self) -> bytes:
        data, now = b"", time.monotonic()
        while self._queue and self._queue[0][0] <= now:
            data += self._queue.popleft()[1]
        return data


class SerialRelay(Relay):
    """Through a pseudo-terminal, which takes each byte as long as a real line would."""

    def __init__(self, autopilot: Transport, baud: int) -> None:
        self._baud, self._up, self._down = baud, _Wire(baud), _Wire(baud)
        super().__init__(autopilot)

    def pump(self) -> None:
        super().pump()
        if data := self._up.arrived():
            self._autopilot.write(data)
        with suppress(BlockingIOError):
            os.write(self._near, self._down.arrived())

    def fileno(self) -> int:
        return self._near

    def _shut(self) -> None:
        os.close(self._near)
        os.close(self._far)

    def _open(self) -> None:
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.url = f"serial:{os.ttyname(self._far)}:{self._baud}"

    def _read(self) -> bytes:
        return os.read(self._near, 4096)

    def _pass_up(self, data: bytes) -> None:
        self._up.put(data)

    def _pass_down(self, data: bytes) -> None:
        self._down.put(data)
