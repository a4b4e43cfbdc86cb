"""The ROS decoders on hand-built messages, and the source on a fake rclpy."""

import array
import sys
import time
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors.returns import BadSweep
from quadtool_bridge.sensors.ros_messages import decode_custom, decode_depth, decode_point_cloud
from quadtool_bridge.sensors.sources import open_source

DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
XYZ = {"x": ("f4", [1, 0, np.nan, 4]), "y": ("f4", [2, 0, 0, 5]), "z": ("f4", [3, 0, 0, 6])}
FRD = [[1, -2, -3], [4, -5, -6]]
STAMP = 1_600_000_000.5
OFFSETS = np.array([0, 0.02, 0.05, 0.1])


def header(stamp=STAMP, frame="lidar"):
    return Fields(stamp=Fields(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)), frame_id=frame)


def point_cloud(columns=XYZ, big=False, gap=0, height=1, row_gap=0, **heading):
    fields, parts = [], []
    for name, (code, values) in columns.items():
        fields.append(Fields(name=name, offset=sum(part.shape[1] for part in parts), datatype=DATATYPES[code], count=1))
        column = np.array(values, "<>"[big] + code)[:, None].view(np.uint8)
        parts.append(np.pad(column, [(0, 0), (0, gap)], constant_values=0xEE))
    table = np.hstack(parts)
    rows = np.pad(table.reshape(height, -1), [(0, 0), (0, row_gap * (height > 1))], constant_values=0xEE)
    sizes = {"height": height, "width": len(table) // height, "point_step": table.shape[1], "row_step": rows.shape[1]}
    data = array.array("B", rows.tobytes())
    return Fields(header=header(**heading), fields=fields, is_bigendian=big, data=data, **sizes)


def custom(count=20_000):
    points = [Fields(x=0.0, y=0.0, z=0.0, tag=0, offset_time=5000 * index) for index in range(count)]
    points[0] = Fields(x=1.0, y=2.0, z=3.0, tag=0x10, offset_time=0)
    points[1] = Fields(x=0.3, y=0.0, z=0.0, tag=0x08, offset_time=5000)
    return Fields(header=header(), timebase=round(STAMP * 1e9), point_num=count, points=points)


def depth(code="<u2", value=2000):
    pixels = np.zeros((5, 8), code)
    pixels[1, 5], pixels[:, 7] = value, 1  # the last column is padding
    encoding = "16UC1" if "u" in code else "32FC1"
    layout = {"is_bigendian": code[0] == ">", "step": pixels.strides[0], "data": pixels.tobytes()}
    image = Fields(header=header(), height=5, width=7, encoding=encoding, **layout)
    k, p = [4, 0, 3, 0, 2, 2, 0, 0, 1], [2, 0, 3, 0, 0, 1, 2, 0, 0, 0, 1, 0]
    return image, Fields(height=5, width=7, binning_x=0, binning_y=0, d=[0.0] * 5, k=k, p=p)


def changed(message, **changes):
    return Fields(**vars(message) | changes)


@given(st.data(), st.booleans(), st.integers(0, 5), st.sampled_from([1, 2, 4]), st.integers(0, 9))
def test_any_layout_gives_the_same_points(data, big, gap, height, row_gap):
    columns = {name: (data.draw(st.sampled_from(["f4", "f8"])), values) for name, (_, values) in XYZ.items()}
    columns["ring"] = data.draw(st.sampled_from([*DATATYPES])), [7] * 4
    message = point_cloud(dict(data.draw(st.permutations([*columns.items()]))), big, gap, height, row_gap)
    cloud = decode_point_cloud(message, 10)
    assert cloud.points.T.tolist() == FRD and cloud.time == STAMP and not cloud.ages.any()


def test_an_optical_frame_looks_along_z():
    cloud = decode_point_cloud(point_cloud(frame="camera_depth_optical_frame"), 10)
    assert cloud.points.T.tolist() == [[3, 1, 2], [6, 4, 5]]


def test_a_cloud_with_fields_and_no_points_is_open_sky():
    message = changed(point_cloud(XYZ | {"t": ("u4", [0] * 4)}), width=0, row_step=0, data=b"")
    assert decode_point_cloud(message, 10).points.shape == (3, 0)


@pytest.mark.parametrize(
    "name, code, times, end",
    [
        pytest.param("t", "u4", 1e9 * OFFSETS, 0.1, id="ouster"),
        pytest.param("time", "f4", OFFSETS, 0.1, id="velodyne, stamped at the start"),
        pytest.param("time", "f4", OFFSETS - 0.1, 0, id="velodyne, stamped at the end"),
        pytest.param("timestamp", "f8", STAMP + OFFSETS, 0.1, id="hesai"),
        pytest.param("timestamp", "f8", 1e9 * (STAMP + OFFSETS), 0.1, id="livox"),
    ],
)
def test_point_times(name, code, times, end):
    cloud = decode_point_cloud(point_cloud(XYZ | {name: (code, times)}), 10)
    assert [cloud.time - STAMP, *cloud.ages] == pytest.approx([end, 0.1, 0], abs=1e-6)


@pytest.mark.parametrize(
    "message, fault",
    [
        (changed(point_cloud(), fields=[]), "lacks"),
        (changed(point_cloud(), data=b""), "bytes"),
        (changed(point_cloud(), width=0), "bytes"),
        (changed(point_cloud(), height=0, data=b""), "bytes"),
        (point_cloud(XYZ | {"z": ("i2", [1] * 4)}), "integers"),
        (point_cloud(frame="robot/odom"), "frame 'odom'"),
        (point_cloud(XYZ | {"time": ("f8", 5000 + OFFSETS)}), "do not agree"),
        (point_cloud(XYZ | {"tag": ("u1", [0] * 4), "line": ("u1", [0] * 4)}), "has 4 rays"),
    ],
)
def test_a_bad_point_cloud_is_refused(message, fault):
    with pytest.raises(BadSweep, match=fault):
        decode_point_cloud(message, 10)


@given(st.sampled_from(["height", "width", "point_step", "data"]), st.integers(0, 60) | st.integers(0, 2**32 - 1))
def test_a_wrong_size_is_refused_or_harmless(name, value):
    message = point_cloud()
    try:
        cloud = decode_point_cloud(changed(message, **{name: message.data[:value] if name == "data" else value}), 10)
    except BadSweep:
        return
    assert cloud.points.T.tolist() == FRD


@given(st.binary(min_size=64, max_size=64), st.integers(0, 3), st.integers(0, 20), st.integers(0, 10))
def test_foreign_data_gives_a_fault_or_finite_points(data, field, offset, datatype):
    message = changed(point_cloud(XYZ | {"time": ("f4", OFFSETS)}), data=data)
    message.fields[field].offset, message.fields[field].datatype = offset, datatype
    try:
        cloud = decode_point_cloud(message, 10)
    except BadSweep:
        return
    assert np.isfinite(cloud.points).all() and cloud.points.any(axis=0).all() and np.isfinite(cloud.ages).all()


def test_both_livox_messages_drop_dust():
    message = custom()
    codes = {"x": "f4", "y": "f4", "z": "f4", "tag": "u1", "offset_time": "u4"}
    columns = {name: (code, [getattr(point, name) for point in message.points]) for name, code in codes.items()}
    same = point_cloud(columns | {"line": ("u1", [0] * 20_000)})
    for cloud in decode_custom(message, 10), decode_point_cloud(same, 10):
        assert cloud.points.T.tolist() == FRD[:1]
        assert [cloud.time - STAMP, *cloud.ages] == pytest.approx([0.099995] * 2, abs=1e-6)


@pytest.mark.parametrize("message", [custom(1632), changed(custom(2), points=[]), changed(custom(2), point_num=20_000)])
def test_part_of_a_livox_sweep_is_refused(message):
    with pytest.raises(BadSweep):
        decode_custom(message, 10)


@pytest.mark.parametrize("code, value", [("<u2", 2000), (">u2", 2000), ("<f4", 2), (">f4", 2)])
def test_a_depth_image(code, value):
    np.testing.assert_allclose(decode_depth(*depth(code, value)).points.T, [[2, 1, -1]], rtol=1e-6)
    np.testing.assert_allclose(decode_depth(*depth(code, value), rectified=True).points.T, [[2, 2, -2]], rtol=1e-6)


@pytest.mark.parametrize(
    "of_image, of_info, fault",
    [
        ({"encoding": "rgb8"}, {}, "encoding"),
        ({"data": bytes(10)}, {}, "bytes"),
        ({}, {"width": 14}, "another size"),
        ({}, {"k": [0] * 9}, "do not fit"),
        ({}, {"d": [0.5, 0, 0, 0, 0]}, "distorted"),
    ],
)
def test_a_bad_depth_image_is_refused(of_image, of_info, fault):
    image, info = depth()
    with pytest.raises(BadSweep, match=fault):
        decode_depth(changed(image, **of_image), changed(info, **of_info))


class FakeRos:
    """All of rclpy that the source uses: its modules, context, node and executor in one."""

    qos_profile_sensor_data = object()

    def __init__(self):
        self.types, self.callbacks, self.waiting, self.closed = {}, {}, [], []
        self.Context = self.create_node = self.SingleThreadedExecutor = lambda *_, **__: self
        self.init = self.add_node = lambda *_, **__: None
        self.shutdown = self.destroy_node = self.try_shutdown = lambda: self.closed.append(True)
        self.get_message = str

    def get_topic_names_and_types(self):
        return [(topic, [name]) for topic, name in self.types.items()]

    def create_subscription(self, message_class, topic, callback, qos):
        assert qos is self.qos_profile_sensor_data and self.types.get(topic, message_class) == message_class
        self.callbacks[topic] = callback

    def publish(self, topic, name, message):
        self.types[topic] = name if "/" in name else f"sensor_msgs/msg/{name}"
        self.waiting.append((topic, message))

    def spin_once(self, timeout_sec):
        if self.waiting and self.waiting[0][0] in self.callbacks:
            topic, message = self.waiting.pop(0)
            self.callbacks[topic](message)


@pytest.fixture
def ros(monkeypatch):
    fake = FakeRos()
    for module in "rclpy", "rclpy.executors", "rclpy.qos", "rosidl_runtime_py.utilities":
        monkeypatch.setitem(sys.modules, module, fake)
    return fake


def test_a_missing_rclpy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(InputError, match="needs rclpy"):
        open_source("ros2:/points", Sensor())


def test_the_source_waits_for_the_topic_and_reads_the_newest(ros):
    source = open_source("ros2:points", Sensor())
    assert source.read(0) is None
    ros.publish("/points", "PointCloud2", point_cloud(stamp=5, frame="optical"))
    ros.publish("/points", "PointCloud2", point_cloud(stamp=6))
    before, cloud = time.monotonic(), source.read(0)
    assert cloud.points.T.tolist() == FRD and before - 1e-6 <= cloud.time <= time.monotonic()
    assert source.read(0) is None
    for stamp, fault in (6, "frozen"), (2, "backwards"):
        ros.publish("/points", "PointCloud2", point_cloud(stamp=stamp))
        assert fault in source.read(0).fault
    source.close()
    assert len(ros.closed) == 3


def test_a_stamp_on_the_wall_clock_shows_the_delay(ros):
    ros.publish("/points", "PointCloud2", point_cloud(stamp=time.time() - 2))
    assert open_source("ros2:/points", Sensor()).read(0).time < time.monotonic() - 1.9


def test_the_source_reads_livox_messages(ros):
    ros.publish("/livox/lidar", "livox_ros_driver2/msg/CustomMsg", custom())
    assert open_source("ros2:/livox/lidar", Sensor(rate=10)).read(0).points.T.tolist() == FRD[:1]


@pytest.mark.parametrize("suffix, info_topic", [("", "/depth/camera_info"), (":/lens", "/lens")])
def test_a_depth_topic_needs_its_camera_info(ros, suffix, info_topic):
    source, (image, info) = open_source(f"ros2:/depth/image{suffix}", Sensor()), depth()
    ros.publish("/depth/image", "Image", image)
    assert info_topic in source.read(0).fault
    ros.publish(info_topic, "CameraInfo", info)
    ros.publish("/depth/image", "Image", changed(image, header=header(STAMP + 1)))
    assert source.read(30).points.shape == (3, 1)


def test_a_topic_of_another_type_is_a_fault(ros):
    ros.publish("/scan", "LaserScan", None)
    assert "LaserScan" in open_source("ros2:/scan", Sensor()).read(0).fault
