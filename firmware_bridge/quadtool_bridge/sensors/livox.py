"""The Livox Mid-360 driver: finds the sensor, keeps it sampling and hears its points."""

import contextlib
import math
import random
import socket
from ipaddress import IPv4Address
from time import monotonic, sleep

from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors import livox_protocol as livox
from quadtool_bridge.sensors.cloud import Cloud
from quadtool_bridge.sensors.livox_health import status_fault
from quadtool_bridge.sensors.livox_sweeps import Sweeps
from quadtool_bridge.sensors.ports import datagrams, listening
from quadtool_bridge.sensors.returns import faulty

POLL = 0.01  # s; waking for each packet would cost more than decoding it
RETRY = 0.5  # s between attempts to start the sensor, and of silence before the first
STATUS_LIFE = 3.0  # s; the sensor reports every second
STALL = 0.3  # s without a poll, after which the socket may have overflowed and hold only old packets
RECEIVE_BUFFER = 1 << 20


class LivoxSource:
    def __init__(self, host: str, sensor: str | None = None) -> None:
        _check_addresses(host, sensor)
        self._host, self._sensor = host, sensor
        with contextlib.ExitStack() as sockets:

            def listen(address: str, port: int, shared: bool = False) -> socket.socket:
                return sockets.enter_context(listening(socket.SOCK_DGRAM, address, port, shared))

            self._commands = listen(host, livox.HOST_COMMAND_PORT)
            self._reports = listen(host, livox.HOST_STATUS_PORT)
            self._points = listen(host, livox.HOST_POINT_PORT)
            self._points.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
            self._discovery: list[socket.socket] = []
            if sensor is None:  # the answer is a broadcast too, which a socket on `host` does not hear
                addresses = host, livox.broadcast_address(host)
                self._discovery = [listen(address, livox.DISCOVERY_PORT, shared=True) for address in addresses]
                self._discovery[0].setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
            self._sockets = sockets.pop_all()
        self._sequence = random.randrange(1 << 15)
        self._polled = self._points_heard = self._status_heard = self._next_check = -math.inf
        self._start(monotonic())

    def read(self, seconds: float) -> Cloud | None:
        """While the sensor does not stream, gives a fault twice a second that says why."""
        deadline = monotonic() + seconds
        while True:
            self._hear_answers()
            self._hear_status()
            cloud = self._hear_points()
            now = monotonic()
            if now >= self._next_check:
                self._next_check = now + RETRY
                if trouble := self._trouble(now):
                    cloud = faulty(trouble, now)
                    self._start(now)
            if cloud or now >= deadline:
                return cloud
            sleep(min(POLL, deadline - now))

    def close(self) -> None:
        """Leaves the sensor sampling: its motor takes seconds to start again."""
        self._sockets.close()

    def _start(self, now: float) -> None:
        self._sequence += 1
        self._next_check = now + RETRY
        self._sweeps = Sweeps()
        self._status: dict[int, bytes] = {}
        self._found: set[str] = set()
        self._not_started: str | None
        if self._sensor:
            self._not_started = f"no Mid-360 answers at {self._sensor}: check its power, cable and subnet"
            frame = livox.Frame(self._sequence, livox.CONFIGURE, data=livox.pack_values(livox.settings(self._host)))
            channel, address = self._commands, (self._sensor, livox.COMMAND_PORT)
        else:
            self._not_started = f"no Mid-360 answers on the network of {self._host}: check its power and cable"
            frame = livox.Frame(self._sequence, livox.DISCOVER)
            channel, address = self._discovery[0], (livox.broadcast_address(self._host), livox.DISCOVERY_PORT)
        try:
            channel.sendto(livox.pack_frame(frame), address)
        except OSError as error:
            self._not_started = f"cannot send to the Mid-360 at {address[0]}: {error.strerror}"

    def _trouble(self, now: float) -> str | None:
        if len(self._found) > 1:
            return f"several Mid-360s answer ({', '.join(sorted(self._found))}): name one, as livox:HOST_IP:SENSOR_IP"
        if self._found:
            self._sensor = self._found.pop()
            self._start(now)
            return None
        if self._not_started:
            return self._not_started
        if now - self._points_heard > RETRY:
            return status_fault(self._status) or "the Mid-360 sends no usable points"
        if now - self._status_heard > STATUS_LIFE:
            return "the Mid-360 no longer reports its health"
        return None

    def _hear_answers(self) -> None:
        if self._sensor is None:
            for channel in self._discovery:
                for datagram, (address, _) in datagrams(channel):
                    if self._answer(datagram, livox.DISCOVER)[:2] in ([0, livox.MID360], [0, livox.MID360S]):
                        self._found.add(address)
        elif self._not_started:
            for datagram, (address, _) in datagrams(self._commands):
                if address == self._sensor and len(answer := self._answer(datagram, livox.CONFIGURE)) >= 3:
                    code, key = answer[0], answer[1] | answer[2] << 8
                    self._not_started = (
                        f"the Mid-360 refuses setting {key:#06x}, with code {code:#04x}" if code else None
                    )
                    self._status_heard = monotonic()

    def _answer(self, datagram: bytes, command: int) -> list[int]:
        """The data of an answer to the last request; empty for anything else."""
        frame = livox.unpack_frame(datagram)
        return list(frame.data) if frame and frame[:3] == (self._sequence, command, livox.ANSWER) else []

    def _hear_status(self) -> None:
        for datagram, (address, _) in datagrams(self._reports):
            frame = livox.unpack_frame(datagram) if address == self._sensor else None
            if frame and frame.command == livox.STATUS and (values := livox.unpack_values(frame.data)):
                self._status |= values
                self._status_heard = monotonic()

    def _hear_points(self) -> Cloud | None:
        sensor = self._sensor, livox.POINT_PORT
        packets = [data for data, sender in datagrams(self._points) if sender == sensor and livox.is_intact(data)]
        now = monotonic()
        stalled, self._polled = now - self._polled > STALL, now
        if packets:
            self._points_heard = now
        if stalled or self._not_started:
            self._sweeps = Sweeps()
            return None
        cloud = self._sweeps.add(packets, now)
        if cloud and (fault := status_fault(self._status)):
            return faulty(fault, cloud.time)
        return cloud


def _check_addresses(host: str, sensor: str | None) -> None:
    ours, its = IPv4Address(host), IPv4Address(sensor or host)
    for address in ours, its:
        if address.is_unspecified or address.is_multicast or address.is_reserved:
            raise InputError(f"{address} names no one device: the Mid-360 needs this computer's address on its network")
    if ours.is_loopback != its.is_loopback:
        raise InputError(f"a Mid-360 at {sensor} cannot reach this computer at {host}")
