"""A Livox Mid-360 on loopback, which speaks the real one's packets."""

import contextlib
import socket
import struct
import sys
import threading
from ipaddress import IPv4Address, IPv4Network
from time import monotonic

import numpy as np

from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors import livox_protocol as livox
from quadtool_bridge.sensors.ports import datagrams, listening
from quadtool_bridge.sensors.returns import Array

TICK = 0.004  # s
STATUS_PERIOD = 1.0  # s
IDLE = 2
OUT_OF_RANGE = 3
NO_PPS_WARNING = 0x04070002


class SimulatedLivox:
    """Idle until a driver starts it. Then it streams the last scan over and over, and nothing before the first.

    It answers discovery from its own /24, so that several can run at once. Addresses other than 127.0.0.1, and
    discovery, need Linux.
    """

    def __init__(self, address: str = "127.0.0.1") -> None:
        if not IPv4Address(address).is_loopback:
            raise InputError(f"a simulated Mid-360 stays on loopback, and {address} is not")
        self.address = address
        self.hms_codes = [NO_PPS_WARNING]
        self.powered = True  # once off, it forgets its settings and its clock
        with contextlib.ExitStack() as sockets:
            self._commands, self._reports, self._points, self._announcements = (
                sockets.enter_context(listening(socket.SOCK_DGRAM, address, port, port == livox.DISCOVERY_PORT))
                for port in (livox.COMMAND_PORT, livox.STATUS_PORT, livox.POINT_PORT, livox.DISCOVERY_PORT)
            )
            self._announcements.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
            self._inboxes = [self._commands]
            if sys.platform == "linux":
                discovery = listening(socket.SOCK_DGRAM, livox.broadcast_address(address), livox.DISCOVERY_PORT, True)
                self._inboxes.append(sockets.enter_context(discovery))
            self._sockets = sockets.pop_all()
        self._scan: tuple[Array, Array | None] | None = None
        self._encoded: tuple[Array, Array | None] | None = None
        self._packets = np.zeros(livox.SWEEP_PACKETS, livox.PACKET)
        self._packets["length"], self._packets["count"] = livox.PACKET.itemsize, livox.PACKET_POINTS
        self._packets["point_type"] = livox.CARTESIAN_MM
        self._packets["interval"] = round(1e7 * (livox.PACKET_POINTS - 1) / livox.POINT_RATE)
        self._boot()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulated Mid-360", daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        """For `open_source`."""
        return f"livox:{self.address}:{self.address}"

    def send(self, points: Array, time: float | None = None, tags: Array | None = None) -> None:
        """`points` is (3, n), FRD, in m, with zeros for no return. `time` is unused: packets are stamped as they go."""
        self._scan = points.copy(), tags

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._sockets.close()

    def _boot(self) -> None:
        self._booted, self._sent, self._reported = monotonic(), 0, 0.0
        self._settings = {livox.KEY_TARGET_STATE: bytes([IDLE])}

    def _run(self) -> None:
        while not self._closed.wait(TICK):
            requests = [request for inbox in self._inboxes for request in datagrams(inbox)]
            if not self.powered:
                self._boot()
                continue
            for datagram, sender in requests:
                if (frame := livox.unpack_frame(datagram)) and frame.kind == livox.REQUEST:
                    self._answer(frame, sender)
            self._report()
            self._stream()

    def _answer(self, frame: livox.Frame, sender: tuple[str, int]) -> None:
        answer = frame._replace(kind=livox.ANSWER, sender=livox.FROM_SENSOR)
        if frame.command == livox.DISCOVER and IPv4Address(sender[0]) in IPv4Network((self.address, 24), strict=False):
            identity = 0, livox.MID360, b"SIMULATED", IPv4Address(self.address).packed, livox.COMMAND_PORT
            datagram = livox.pack_frame(answer._replace(data=struct.pack("<BB16s4sH", *identity)))
            _send(self._announcements, datagram, (livox.broadcast_address(self.address), sender[1]))
        elif frame.command == livox.CONFIGURE and (values := livox.unpack_values(frame.data)):
            hosts = [key for key in (livox.KEY_STATUS_HOST, livox.KEY_POINT_HOST) if key in values]
            if refused := [key for key in hosts if len(values[key]) != 8 or values[key][0] != 127]:
                result = OUT_OF_RANGE, refused[0]
            else:
                result, self._reported = (0, 0), 0.0
                self._settings |= values
            _send(self._commands, livox.pack_frame(answer._replace(data=struct.pack("<BH", *result))), sender)

    def _destination(self, key: int) -> tuple[str, int] | None:
        value = self._settings.get(key)
        return (socket.inet_ntoa(value[:4]), int.from_bytes(value[4:6], "little")) if value else None

    def _report(self) -> None:
        if (host := self._destination(livox.KEY_STATUS_HOST)) and monotonic() - self._reported >= STATUS_PERIOD:
            self._reported = monotonic()
            status = self._settings | {
                livox.KEY_STATE: self._settings[livox.KEY_TARGET_STATE],
                livox.KEY_DIAGNOSIS: bytes(2),
                livox.KEY_HMS: np.array(self.hms_codes, "<u4").tobytes().ljust(32, b"\0"),
            }
            frame = livox.Frame(0, livox.STATUS, livox.REQUEST, livox.FROM_SENSOR, livox.pack_values(status))
            _send(self._reports, livox.pack_frame(frame), host)

    def _stream(self) -> None:
        numbers = np.arange(self._sent, int((monotonic() - self._booted) / livox.PACKET_PERIOD))
        self._sent += len(numbers)
        scan, host = self._scan, self._destination(livox.KEY_POINT_HOST)
        if scan is None or host is None or self._settings[livox.KEY_TARGET_STATE] != bytes([livox.SAMPLING]):
            return
        if scan is not self._encoded:
            self._encode(*scan)
            self._encoded = scan
        packets = self._packets[numbers % livox.SWEEP_PACKETS]
        packets["counter"], packets["stamp"] = numbers & 0xFFFF, numbers * round(1e9 * livox.PACKET_PERIOD)
        for packet in packets.view(np.uint8).reshape(-1, livox.PACKET.itemsize):
            _send(self._points, packet.data, host)

    def _encode(self, points: Array, tags: Array | None) -> None:
        """Spreads the scan evenly over a sweep's rays, repeating or skipping points."""
        rays = self._packets["points"]
        if points.shape[1] == 0:
            rays[...] = 0
            return
        chosen = (np.arange(rays.size) * points.shape[1] // rays.size).reshape(rays.shape)
        forward, right, down = np.rint(1e3 * np.where(np.isfinite(points).all(axis=0), points, 0))
        rays["x"], rays["y"], rays["z"] = forward[chosen], -right[chosen], -down[chosen]
        rays["tag"] = 0 if tags is None else tags[chosen]


def _send(channel: socket.socket, datagram: bytes | memoryview, address: tuple[str, int]) -> None:
    with contextlib.suppress(BlockingIOError):
        channel.sendto(datagram, address)
