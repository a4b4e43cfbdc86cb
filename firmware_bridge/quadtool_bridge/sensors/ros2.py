"""Clouds from a ROS 2 topic."""

import time
from typing import Any

from quadtool_bridge.sensors.cloud import Cloud
from quadtool_bridge.sensors.returns import BadSweep, faulty
from quadtool_bridge.sensors.ros_messages import decode_custom, decode_depth, decode_point_cloud, stamp_of
from quadtool_bridge.sensors.ros_node import RosNode, local_time
from quadtool_bridge.sensors.stamps import Stamps

POINT_CLOUD, IMAGE, CAMERA_INFO = (f"sensor_msgs/msg/{name}" for name in ("PointCloud2", "Image", "CameraInfo"))
CUSTOM = "/msg/CustomMsg"  # of any of Livox's packages
SEARCH = 0.1  # s between looks for the topic
QUEUE = 5  # messages that the sensor-data QoS keeps for each topic


class RosSource:
    """Subscribes once a publisher shows the topic's type."""

    def __init__(self, topic: str, info_topic: str | None, rate: float) -> None:
        self._node = RosNode()
        self._topic, self._rate = "/" + topic.lstrip("/"), rate
        self._info_topic = info_topic or self._topic.rpartition("/")[0] + "/camera_info"
        self._type: str | None = None
        self._info: Any = None
        self._queued: list[Any] = []
        self._stamps = Stamps()

    def read(self, seconds: float) -> Cloud | None:
        deadline = time.monotonic() + seconds
        try:
            while True:
                if self._type is None:
                    self._subscribe()
                self._node.spin(min(max(deadline - time.monotonic(), 0), SEARCH))
                if self._queued:
                    return self._newest()
                if time.monotonic() >= deadline:
                    return None
        except BadSweep as error:
            if self._type is None:  # or the caller would spin
                time.sleep(min(seconds, SEARCH))
            return faulty(str(error), time.monotonic())

    def close(self) -> None:
        self._node.close()

    def _subscribe(self) -> None:
        if not (types := self._node.types_of(self._topic)):
            return
        name = types[0]
        if len(types) > 1 or not (name in (POINT_CLOUD, IMAGE) or name.endswith(CUSTOM)):
            raise BadSweep(f"{self._topic} carries {' and '.join(types)}, not one of PointCloud2, CustomMsg and Image")
        try:
            self._node.subscribe(name, self._topic, self._keep_sweep)
        except ImportError:
            raise BadSweep(f"{name} is not installed: source the setup.bash of the driver's workspace") from None
        if name == IMAGE:
            self._node.subscribe(CAMERA_INFO, self._info_topic, self._keep_info)
        self._type = name

    def _keep_sweep(self, message: Any) -> None:
        self._queued.append(message)

    def _keep_info(self, message: Any) -> None:
        self._info = message

    def _newest(self) -> Cloud:
        for _ in range(QUEUE * (2 if self._type == IMAGE else 1)):
            self._node.spin(0)
        arrival = time.monotonic()
        messages, self._queued = self._queued, []
        for message in messages:
            self._stamps.advance(stamp_of(message))
        cloud = self._decode(messages[-1])
        return cloud._replace(time=local_time(self._stamps, cloud.time, arrival))

    def _decode(self, message: Any) -> Cloud:
        if self._type != IMAGE:
            return (decode_point_cloud if self._type == POINT_CLOUD else decode_custom)(message, self._rate)
        if self._info is None:
            raise BadSweep(f"no CameraInfo has come on {self._info_topic}")
        return decode_depth(message, self._info, rectified="image_rect" in self._topic)
