"""The vehicle's pose from LiDAR SLAM or motion capture: over ROS 2, or as datagrams. docs/indoors.md has the layout."""

import math
import select
import socket
import struct
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from quadtool_bridge.sensors.ports import datagrams, listening
from quadtool_bridge.sensors.returns import BadSweep
from quadtool_bridge.sensors.ros_messages import stamp_of
from quadtool_bridge.sensors.ros_node import RosNode, local_time
from quadtool_bridge.sensors.socket_format import CHECKSUM, OTHER_CLOCK, clock_flag_for
from quadtool_bridge.sensors.stamps import Stamps

MAGIC, VERSION = b"QTOD", 1
DATAGRAM = struct.Struct("<4sBB2xd3d4d32s")  # magic, version, flags, time, position, attitude, frame
FARTHEST = 1e4  # m; float32 resolves a millimetre there


class Pose(NamedTuple):
    position: tuple[float, float, float]  # m, with z down
    attitude: tuple[float, ...]  # wxyz, from FRD to those axes
    time: float  # on this computer's monotonic clock
    frame: str  # the name of those axes


class PoseSource(Protocol):
    def read(self, seconds: float) -> Pose | None:
        """The newest pose, waiting so long for one. Raises `BadSweep` for one that cannot be trusted."""

    def close(self) -> None: ...


def _sound(pose: Pose) -> Pose:
    if not math.hypot(*pose.position) < FARTHEST:
        raise BadSweep(f"its position is not a number, or is over {FARTHEST:,.0f} m from its origin")
    if not abs(math.hypot(*pose.attitude) - 1) < 0.01:
        raise BadSweep("its attitude is not a unit quaternion")
    return pose


def decode_odometry(message: Any, when: float) -> Pose:
    """nav_msgs/Odometry: from x east, y north and z up, and a body that is forward, left and up."""
    p, q, half = message.pose.pose.position, message.pose.pose.orientation, math.sqrt(0.5)
    attitude = half * (q.w + q.z), half * (q.x + q.y), half * (q.x - q.y), half * (q.w - q.z)
    return _sound(Pose((p.y, p.x, -p.z), attitude, when, message.header.frame_id))


class RosPoses:
    def __init__(self, topic: str) -> None:
        self._node, self._stamps, self._queued = RosNode(), Stamps(), list[Any]()
        self._node.subscribe("nav_msgs/msg/Odometry", "/" + topic.lstrip("/"), self._queued.append)

    def read(self, seconds: float) -> Pose | None:
        self._node.spin(seconds)
        if not self._queued:
            return None
        message = self._queued.pop()
        self._stamps.advance(stamp := stamp_of(message))
        return decode_odometry(message, local_time(self._stamps, stamp, time.monotonic()))

    def close(self) -> None:
        self._node.close()


class SocketPoses:
    def __init__(self, host: str, port: int) -> None:
        self._socket, self._stamps = listening(socket.SOCK_DGRAM, host, port), Stamps()

    def read(self, seconds: float) -> Pose | None:
        select.select([self._socket], [], [], seconds)
        if not (arrived := datagrams(self._socket)):
            return None
        body, checksum = arrived[-1][0][: DATAGRAM.size], arrived[-1][0][DATAGRAM.size :]
        if body[:5] != MAGIC + bytes([VERSION]) or checksum != CHECKSUM.pack(zlib.crc32(body)):
            raise BadSweep(f"what arrives is not a whole pose message of version {VERSION}")
        _, _, flags, stamp, x, y, z, *attitude, frame = DATAGRAM.unpack(body)
        when = self._stamps.taken(stamp, time.monotonic(), bool(flags & OTHER_CLOCK))
        return _sound(Pose((x, y, z), tuple(attitude), when, frame.rstrip(b"\0").decode(errors="replace")))

    def close(self) -> None:
        self._socket.close()


class PoseSender:
    """The client of the odometry socket. It never blocks."""

    def __init__(self, port: int, host: str = "127.0.0.1", frame: str = "odom") -> None:
        """Name the `frame` for its origin, as in `lab-vicon`: a map is taken only in the frame that it was made in."""
        self._address, self._flags, self._frame = (host, port), clock_flag_for(host), frame.encode()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send(self, position: Sequence[float], attitude: Sequence[float], when: float | None = None) -> None:
        """In m with z down, and wxyz from FRD. `when` it was measured is on `time.monotonic()`."""
        stamp = time.monotonic() if when is None else when
        body = DATAGRAM.pack(MAGIC, VERSION, self._flags, stamp, *position, *attitude, self._frame)
        with suppress(BlockingIOError):
            self._socket.sendto(body + CHECKSUM.pack(zlib.crc32(body)), self._address)

    def close(self) -> None:
        self._socket.close()
