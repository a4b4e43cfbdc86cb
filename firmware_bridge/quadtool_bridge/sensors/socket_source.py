"""Clouds and depth images from any program, over TCP."""

import select
import socket
from time import monotonic

from quadtool_bridge.sensors.cloud import Cloud
from quadtool_bridge.sensors.ports import listening
from quadtool_bridge.sensors.returns import BadSweep, faulty
from quadtool_bridge.sensors.socket_format import HEADER, OTHER_CLOCK, decode, read_elements, read_header
from quadtool_bridge.sensors.stamps import Stamps

PATIENCE = 1.0  # s without a message, after which a sender gives way to one that waits
CHUNK, MAX_CHUNKS = 1 << 18, 64  # read at once, so that a flood cannot hold the caller for ever


class SocketSource:
    """Hears one sender at a time."""

    def __init__(self, host: str, port: int) -> None:
        self._listener = listening(socket.SOCK_STREAM, host, port)
        self.port: int = self._listener.getsockname()[1]
        self._sender: socket.socket | None = None
        self._heard = 0.0
        self._unread = bytearray()
        self._stamps = Stamps()
        self._newest: Cloud | None = None

    def read(self, seconds: float) -> Cloud | None:
        deadline = monotonic() + seconds
        while True:
            replaceable = self._sender is None or monotonic() - self._heard > PATIENCE
            watched = ([self._sender] if self._sender else []) + ([self._listener] if replaceable else [])
            ready, _, _ = select.select(watched, [], [], min(max(deadline - monotonic(), 0), PATIENCE))
            if self._sender and self._sender in ready:
                self._drain(self._sender)
            if self._listener in ready and self._newest is None:
                self._accept()
            if self._newest or monotonic() >= deadline:
                newest, self._newest = self._newest, None
                return newest

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _accept(self) -> None:
        try:
            sender, _ = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        self._hang_up()
        sender.setblocking(False)
        self._sender, self._heard = sender, monotonic()
        self._drain(sender)

    def _hang_up(self) -> None:
        if self._sender:
            self._sender.close()
        self._sender, self._unread = None, bytearray()

    def _drain(self, sender: socket.socket) -> None:
        for _ in range(MAX_CHUNKS):
            try:
                data = sender.recv(CHUNK)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if not data:
                if self._unread:
                    self._newest = faulty("the sender hung up in the middle of a message", monotonic())
                return self._hang_up()
            self._unread += data
            try:
                self._take_messages()
            except BadSweep as error:  # where the next message starts is no longer known
                self._newest = faulty(str(error), monotonic())
                return self._hang_up()

    def _take_messages(self) -> None:
        while len(self._unread) >= HEADER.size:
            header = read_header(self._unread)
            if len(self._unread) < (size := header.message_size):
                return
            elements = read_elements(header, self._unread[:size])
            del self._unread[:size]
            self._heard = monotonic()
            try:
                taken = self._stamps.taken(header.time, self._heard, bool(header.flags & OTHER_CLOCK))
                self._newest = decode(header, elements, taken)
            except BadSweep as error:
                self._newest = faulty(str(error), self._heard)
