"""ROS messages as clouds, whose `time` is on the message's own clock. Any object with a message's fields will do."""

from operator import attrgetter
from typing import Any

import numpy as np

from quadtool_bridge.sensors import livox_protocol as livox
from quadtool_bridge.sensors.cloud import Cloud
from quadtool_bridge.sensors.depth_image import Intrinsics, depth_cloud
from quadtool_bridge.sensors.returns import MAX_AGE, Array, BadSweep, cloud_of, from_flu, from_optical

FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
TIME_FIELDS = "t", "time", "timestamp", "time_stamp", "offset_time"
DEPTH_TYPES = {"16UC1": "u2", "32FC1": "f4"}
FOREIGN_FRAMES = {"earth", "world", "map", "odom", "camera_init", "base_link", "base_footprint"}
MAX_DISTORTION = 0.1
MIN_LIVOX_SHARE = 0.8  # of a sweep's rays; its driver cuts sweeps by the time of arrival, so their sizes vary
_CUSTOM_POINT = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("tag", "u1"), ("offset_time", "u4")])


def stamp_of(message: Any) -> float:
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


@np.errstate(over="ignore", invalid="ignore")
def decode_point_cloud(message: Any, rate: float) -> Cloud:
    """sensor_msgs/PointCloud2. `rate` is the sweeps per second that the sensor should make."""
    fields = {field.name: field for field in message.fields}
    if not {"x", "y", "z"} <= fields.keys():
        raise BadSweep("the PointCloud2 lacks an x, y or z field")
    rows = _rows(message.data, message.height, message.width, message.point_step, message.row_step)

    def column(name: str) -> Array:
        field = fields[name]
        if field.datatype not in FIELD_TYPES or field.count > 1:
            raise BadSweep(f"the PointCloud2's field {name} is not one number")
        kind = _in_byte_order(FIELD_TYPES[field.datatype], message)
        if field.offset + kind.itemsize > message.point_step:
            raise BadSweep(f"the PointCloud2's field {name} reaches past the end of a point")
        return rows[:, :, field.offset : field.offset + kind.itemsize].view(kind).ravel()

    axes = [column(name) for name in "xyz"]
    if any(axis.dtype.kind != "f" for axis in axes):
        raise BadSweep("the PointCloud2's x, y and z are integers, of an unknown unit")
    points = _to_frd(message, *axes)
    if {"tag", "line"} <= fields.keys():
        _drop_livox_noise(points, column("tag").astype(np.uint8), rate)
    times = next((column(name) for name in TIME_FIELDS if name in fields), None)
    return _timed_cloud(points, times, stamp_of(message))


@np.errstate(over="ignore", invalid="ignore")
def decode_custom(message: Any, rate: float) -> Cloud:
    """Livox's CustomMsg."""
    if message.point_num != len(message.points):
        raise BadSweep(f"the CustomMsg has {len(message.points)} of its {message.point_num} points")
    table = np.fromiter(map(attrgetter(*_CUSTOM_POINT.names or ()), message.points), _CUSTOM_POINT)
    points = _to_frd(message, table["x"], table["y"], table["z"])
    _drop_livox_noise(points, table["tag"], rate)
    return _timed_cloud(points, table["offset_time"], 1e-9 * message.timebase)


def decode_depth(image: Any, info: Any, rectified: bool = False) -> Cloud:
    """sensor_msgs/Image, with its CameraInfo."""
    if image.encoding not in DEPTH_TYPES:
        raise BadSweep(f"the image's encoding is {image.encoding!r}, not a depth's 16UC1 or 32FC1")
    if (info.width, info.height) != (image.width, image.height) or max(info.binning_x, info.binning_y) > 1:
        raise BadSweep("the CameraInfo is of an image of another size")
    if not rectified and not all(abs(term) <= MAX_DISTORTION for term in info.d):
        raise BadSweep("the depth image is distorted: use the camera's image_rect topic")
    kind = _in_byte_order(DEPTH_TYPES[image.encoding], image)
    depths = _rows(image.data, image.height, image.width, kind.itemsize, image.step).view(kind)[:, :, 0]
    terms = [info.p[index] for index in (0, 5, 2, 6)] if rectified else [info.k[index] for index in (0, 4, 2, 5)]
    return depth_cloud(depths, Intrinsics(*map(float, terms)), stamp_of(image))


def _in_byte_order(code: str, message: Any) -> np.dtype[Any]:
    return np.dtype((">" if message.is_bigendian else "<") + code)


def _rows(data: Any, height: int, width: int, size: int, row_step: int) -> Array:
    """The bytes as (height, width, size), without the rows' padding."""
    data = np.frombuffer(data, np.uint8)
    if height <= 1:  # publishers of unorganised clouds often leave row_step wrong
        row_step = width * size
    if len(data) != height * row_step or row_step < width * size or (width * height == 0 and (width or len(data))):
        raise BadSweep(f"the message's {len(data)} bytes are not {width} × {height} elements of {size}")
    return data.reshape(height, row_step)[:, : width * size].reshape(height, width, size)


def _to_frd(message: Any, x: Array, y: Array, z: Array) -> Array:
    frame = message.header.frame_id.rpartition("/")[2]
    if frame in FOREIGN_FRAMES:
        raise BadSweep(f"the points are in the frame {frame!r}, not the sensor's own")
    return from_optical(x, y, z) if "optical" in frame else from_flu(x, y, z)


def _drop_livox_noise(points: Array, tags: Array, rate: float) -> None:
    """Livox's driver keeps the rays with no return, so a short message has lost packets."""
    if len(tags) < MIN_LIVOX_SHARE * livox.POINT_RATE / rate:
        raise BadSweep(f"a Livox sweep has {len(tags)} rays, not {livox.POINT_RATE / rate:.0f}")
    points[:, livox.is_noise(tags)] = 0


def _timed_cloud(points: Array, times: Array | None, stamp: float) -> Cloud:
    """Drivers count from the stamp or from its epoch, in s or ns. The reading that ends near the stamp is right."""
    if times is None or len(times) == 0:
        return cloud_of(points, None, stamp)
    readings = [(1.0, 0.0), (1.0, stamp), (1e-9, stamp)] if times.dtype.kind == "f" else [(1e-9, 0.0)]
    times = times.astype(np.float64)
    last = float(np.fmax.reduce(times))
    for unit, at_stamp in readings:
        if abs(end := last * unit - at_stamp) <= MAX_AGE:
            return cloud_of(points, (last - times) * unit, stamp + end)
    raise BadSweep("the points' times do not agree with the message's stamp")
