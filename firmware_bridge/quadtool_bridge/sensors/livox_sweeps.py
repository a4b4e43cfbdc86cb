"""A Mid-360's point packets, gathered into sweeps."""

import numpy as np

from quadtool_bridge.remote_clock import RemoteClock
from quadtool_bridge.sensors import livox_protocol as livox
from quadtool_bridge.sensors.cloud import Cloud
from quadtool_bridge.sensors.returns import Array, BadSweep, cloud_of, faulty, from_flu
from quadtool_bridge.sensors.stamps import DRIFT

MAX_STEP = 5e-3  # s between the stamps of packets with consecutive counters
_SHARE_OF_INTERVAL_LEFT = np.linspace(1, 0, livox.PACKET_POINTS, dtype=np.float32)


class Sweeps:
    """Cuts by count, which still ends a sweep when the stamps are wrong."""

    def __init__(self) -> None:
        self._packets: list[bytes] = []
        self._previous: list[bytes] = []  # the last sweep's last packet
        self._clock = RemoteClock(DRIFT)

    def add(self, packets: list[bytes], arrival: float) -> Cloud | None:
        """The newest sweep that these intact packets complete."""
        self._packets += packets
        newest = None
        while len(self._packets) >= livox.SWEEP_PACKETS:
            self._hear(packets[-1], arrival)
            sweep, self._packets = self._packets[: livox.SWEEP_PACKETS], self._packets[livox.SWEEP_PACKETS :]
            try:
                newest = self._decode(np.frombuffer(b"".join(self._previous + sweep), livox.PACKET), arrival)
            except BadSweep as error:
                newest = faulty(str(error), arrival)
            self._previous = sweep[-1:]
        if packets:
            self._hear(packets[-1], arrival)
        return newest

    def _hear(self, packet: bytes, arrival: float) -> None:
        """A batch's last packet has waited least, so it shows the clock's offset best."""
        self._clock.local(1e-9 * int(np.frombuffer(packet, livox.PACKET)["stamp"][0]) + livox.PACKET_PERIOD, arrival)

    def _decode(self, packets: Array, arrival: float) -> Cloud:
        steps = np.diff(packets["stamp"].astype(np.int64)) * 1e-9
        if steps.min() < 0:
            self._clock = RemoteClock(DRIFT)
            raise BadSweep("the Mid-360's time stamps went backwards")
        _check_continuity(packets["counter"], steps)
        packets = packets[-livox.SWEEP_PACKETS :]
        _check_headers(packets)
        points, stamps = packets["points"], packets["stamp"]
        intervals = packets["interval"] * np.float32(1e-7)
        before_last = ((stamps[-1] - stamps) * 1e-9).astype(np.float32) + (intervals[-1] - intervals)
        ages = np.maximum(before_last, 0)[:, None] + intervals[:, None] * _SHARE_OF_INTERVAL_LEFT
        frd = from_flu(points["x"], points["y"], points["z"])
        frd *= np.float32(1e-3) * ~livox.is_noise(points["tag"]).ravel()
        end = self._clock.local(1e-9 * int(stamps[-1]) + float(intervals[-1]), arrival)
        return cloud_of(frd, ages.ravel(), min(end, arrival), livox.VIEW)


def _check_continuity(counters: Array, steps: Array) -> None:
    if steps.min() == 0:
        raise BadSweep("the Mid-360's time stamps are frozen or repeated")
    # The protocol lets the counter start again at any packet; only the stamps show a loss there.
    restarted = (counters[1:] == 0) & (steps < 1.5 * livox.PACKET_PERIOD)
    if not ((np.diff(counters) == 1) | restarted).all():
        raise BadSweep("packets from the Mid-360 were lost or corrupt")
    if steps.max() > MAX_STEP or abs(steps.mean() / livox.PACKET_PERIOD - 1) > 0.1:
        raise BadSweep("the Mid-360's clock jumped, or runs at the wrong rate")


def _check_headers(packets: Array) -> None:
    fixed = {
        "version": 0,
        "length": livox.PACKET.itemsize,
        "count": livox.PACKET_POINTS,
        "point_type": livox.CARTESIAN_MM,
    }
    too_long = packets["interval"].max() * 1e-7 > 1.5 * livox.PACKET_PERIOD
    if too_long or any((packets[field] != value).any() for field, value in fixed.items()):
        raise BadSweep("a packet from the Mid-360 is malformed")
