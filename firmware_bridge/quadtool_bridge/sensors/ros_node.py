"""What every ROS 2 source needs: a node, and its stamps on this computer's clock."""

import os
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors.stamps import Stamps

MAX_WALL_DELAY = 60.0  # s; a stamp so little before the wall clock is taken to be of that clock


class RosNode:
    """Has its own ROS context."""

    def __init__(self) -> None:
        try:
            rclpy, executors = import_module("rclpy"), import_module("rclpy.executors")
            self._qos = import_module("rclpy.qos").qos_profile_sensor_data
            self._message_class = import_module("rosidl_runtime_py.utilities").get_message
        except ImportError as error:
            raise InputError(f"ros2: needs rclpy; source ROS's setup.bash, and use its Python ({error})") from None
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self._node = rclpy.create_node(f"quadtool_{os.getpid()}", context=self._context)
        self._executor = executors.SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)

    def types_of(self, topic: str) -> list[str]:
        return dict(self._node.get_topic_names_and_types()).get(topic, [])

    def subscribe(self, type_name: str, topic: str, callback: Callable[[Any], None]) -> None:
        self._node.create_subscription(self._message_class(type_name), topic, callback, self._qos)

    def spin(self, seconds: float) -> None:
        """For one message at most."""
        self._executor.spin_once(timeout_sec=seconds)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()


def local_time(stamps: Stamps, stamp: float, arrival: float) -> float:
    """A stamp of the wall clock shows the driver's constant delay too."""
    local, delay = stamps.local(stamp, arrival), time.time() - stamp
    return min(local, time.monotonic() - delay) if 0 < delay < MAX_WALL_DELAY else local
