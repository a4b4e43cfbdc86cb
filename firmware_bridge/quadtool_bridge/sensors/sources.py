"""Opens the sensor or the odometry that a URL names."""

import re
from ipaddress import IPv4Address
from typing import TYPE_CHECKING

from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors.cloud import Source
from quadtool_bridge.sensors.odometry import PoseSource, RosPoses, SocketPoses

if TYPE_CHECKING:
    from quadtool_bridge.autonomy.sensor import Sensor

_TOPIC = r"/?[A-Za-z_]\w*(?:/[A-Za-z_]\w*)*"


def open_source(url: str, sensor: "Sensor") -> Source:
    """Returns at once, whether or not the sensor is there yet."""
    if address := _socket_in(url):
        from quadtool_bridge.sensors.socket_source import SocketSource

        return SocketSource(*address)
    if match := re.fullmatch(r"livox:([^:]+)(?::([^:]+))?", url):
        from quadtool_bridge.sensors.livox import LivoxSource

        return LivoxSource(_address(match[1], url), match[2] and _address(match[2], url))
    if match := re.fullmatch(f"ros2:({_TOPIC})(?::({_TOPIC}))?", url, re.ASCII):
        from quadtool_bridge.sensors.ros2 import RosSource

        return RosSource(match[1], match[2], sensor.rate)
    raise InputError(f"{url!r} is not a sensor URL like socket:[HOST:]PORT, livox:HOST_IP[:SENSOR_IP] or ros2:TOPIC")


def open_poses(url: str) -> PoseSource:
    if address := _socket_in(url):
        return SocketPoses(*address)
    if match := re.fullmatch(f"ros2:({_TOPIC})", url, re.ASCII):
        return RosPoses(match[1])
    raise InputError(f"{url!r} is not an odometry URL like socket:[HOST:]PORT or ros2:TOPIC")


def _socket_in(url: str) -> tuple[str, int] | None:
    if not (match := re.fullmatch(r"socket:(?:([^:]+):)?(\d{1,5})", url, re.ASCII)):
        return None
    if not 0 < int(match[2]) <= 65535:
        raise InputError(f"{url!r}: a port is between 1 and 65535")
    return _address(match[1] or "localhost", url), int(match[2])


def _address(host: str, url: str) -> str:
    try:
        return str(IPv4Address("127.0.0.1" if host == "localhost" else host))
    except ValueError:
        raise InputError(f"{url!r}: {host!r} is not an IPv4 address like 192.168.1.50") from None
