"""A MAVLink connection that never blocks, and that talks to one peer only.

pymavlink's own UDP connection shares a port that is in use, answers every sender and hides write errors.
"""

import os
import re
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from typing import Any

from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.link.frames import Splitter
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.link.serial_port import SerialPort
from quadtool_bridge.ports import bound

_URL = re.compile(r"(udp|udpin|udpout|tcp):(?://)?([\w.-]*):(\d{1,5})")
_SERIAL_URL = re.compile(r"serial:(?://)?(.+):([1-9]\d{2,6})")
LONGEST_RETRY = 200  # ms
MAX_PACKETS = 1000  # read at once, so that a flood cannot hold the caller for ever


def baud_of(url: str) -> int | None:
    return int(match[2]) if (match := _SERIAL_URL.fullmatch(url)) else None


class Transport:
    """Send with the methods of `mav`, such as `mav.heartbeat_send`."""

    def __init__(self, connection: Any, system: int, component: int, connected: bool = True) -> None:
        """For a socket, or a `SerialPort`."""
        self.socket, self._connected = connection, connected
        self._stream = getattr(connection, "type", None) == socket.SOCK_STREAM
        self._sender: Any = None
        self.tap: Callable[[bytes], None] | None = None  # gets all that arrives, before it is parsed
        os.set_blocking(connection.fileno(), False)
        if self._stream:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.mav = mavlink.MAVLink(self, system, component)
        self._splitter = Splitter()

    @classmethod
    def open(cls, url: str, system: int, component: int) -> "Transport":
        """`udpin:HOST:PORT` (or `udp:`) listens; `udpout:HOST:PORT` and `tcp:HOST:PORT` call; `serial:DEVICE:BAUD`."""
        if match := _SERIAL_URL.fullmatch(url):
            return cls(SerialPort(match[1], int(match[2])), system, component)
        match = _URL.fullmatch(url)
        if not match or int(match[3]) > 65535:
            forms = "serial:/dev/ttyAMA0:921600, udpin:127.0.0.1:14540, udpout:HOST:PORT or tcp:HOST:PORT"
            raise InputError(f"{url!r} is not a URL like {forms}")
        address = match[2] or "127.0.0.1", int(match[3])
        if match[1] in ("udp", "udpin"):
            return cls(bound(socket.SOCK_DGRAM, address), system, component, connected=False)
        connection = socket.socket(socket.AF_INET, socket.SOCK_STREAM if match[1] == "tcp" else socket.SOCK_DGRAM)
        try:
            connection.settimeout(5)
            connection.connect(address)
        except OSError as error:
            connection.close()
            raise InputError(f"no autopilot answers at {url}: {error.strerror or error}") from None
        connection.settimeout(None)
        if match[1] == "tcp" and sys.platform == "linux":  # or TCP would deliver setpoints that are seconds old
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, LONGEST_RETRY)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", True, 0))
        return cls(connection, system, component)

    def keep_sender(self) -> None:
        """Make the sender of the last message the one peer."""
        if not self._connected:
            self.socket.connect(self._sender)
            self._connected = True

    def receive(self) -> Iterator[Any]:
        """The sound messages that have arrived, oldest first."""
        return filter(None, map(self.decode, self.frames()))

    def decode(self, frame: bytes) -> Any:
        """None if its checksum or its signature fails."""
        try:
            return self.mav.decode(bytearray(frame))
        except mavlink.MAVError:
            return None

    def frames(self) -> Iterator[bytes]:
        for _ in range(MAX_PACKETS):
            try:
                data, self._sender = self.socket.recvfrom(65536)
            except (BlockingIOError, ConnectionRefusedError):  # a UDP peer that is not there shows as silence
                return
            except OSError as error:
                raise FlightError(f"the MAVLink connection broke: {error.strerror}") from None
            if self._stream and not data:
                raise FlightError("the MAVLink connection was closed by the other side")
            if self.tap:
                self.tap(data)
            yield from self._splitter.frames(data)

    def write(self, data: bytes) -> None:
        """A message that cannot go now is dropped: sent later, it would be stale."""
        if self._connected:
            try:
                self.socket.send(data)
            except (BlockingIOError, ConnectionRefusedError):
                pass
            except OSError as error:
                raise FlightError(f"the MAVLink connection broke: {error.strerror}") from None

    def close(self) -> None:
        self.socket.close()
