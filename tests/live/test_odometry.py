"""An external position: its frames, its socket, its faults, and the maps that are tied to it."""

import math
import socket
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from desk import Desk
from helpers import Bench, turned, world_of
from quadtool_bridge.autonomy.occupancy import MapOrigin, OccupancyMap
from quadtool_bridge.autonomy.sensor import Mount
from quadtool_bridge.errors import InputError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.map_file import load_map, save_map
from quadtool_bridge.preflight.anchoring import anchored, map_findings
from quadtool_bridge.preflight.finding import corrections
from quadtool_bridge.preflight.parameters import AUDITED, audit
from quadtool_bridge.runtime.origin import Origin
from quadtool_bridge.runtime.supervisor import State
from quadtool_bridge.sensors.odometry import Pose, PoseSender, SocketPoses, decode_odometry
from quadtool_bridge.sensors.returns import BadSweep
from quadtool_sim.world.shapes import BOX, make_shapes

LEVEL = 1.0, 0.0, 0.0, 0.0
HOME = 47.0, 8.0, 400.0


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_a_ros_pose_points_the_same_way_in_ned(angles):
    x, y, z, w = (in_ros := Rotation.from_rotvec(angles)).as_quat()
    pose = Fields(position=Fields(x=1.0, y=2.0, z=3.0), orientation=Fields(x=x, y=y, z=z, w=w))
    ours = decode_odometry(Fields(header=Fields(frame_id="map"), pose=Fields(pose=pose)), 0.0)
    east, north, up = in_ros.apply([1, 0.2, 0.3])
    assert Rotation.from_quat(ours.attitude, scalar_first=True).apply([1, -0.2, -0.3]) == approx(
        [north, east, -up], abs=1e-9
    )
    assert (ours.position, ours.frame) == ((2, 1, -3), "map")


def test_the_socket_gives_the_newest_pose_and_names_what_is_wrong():
    with closing(SocketPoses("127.0.0.1", 0)) as source:
        address = source._socket.getsockname()
        with closing(PoseSender(address[1], frame="lab")) as sender, socket.socket(type=socket.SOCK_DGRAM) as raw:
            sender.send((0, 0, 0), LEVEL)
            sender.send((1, 2, 3), LEVEL, when := time.monotonic())
            assert (source.read(1), source.read(0)) == (Pose((1, 2, 3), LEVEL, when, "lab"), None)
            for send, fault in (
                (lambda: sender.send((1, 2, 3), LEVEL, when), "frozen"),
                (lambda: sender.send((math.nan, 2, 3), LEVEL), "not a number"),
                (lambda: sender.send((1, 2, 3), (0, 0, 0, 0)), "unit quaternion"),
                (lambda: sender.send((1, 2, 3), LEVEL, time.time()), "future"),
                (lambda: raw.sendto(b"QTOD\1" + bytes(20), address), "not a whole pose"),
            ):
                send()
                with pytest.raises(BadSweep, match=fault):
                    source.read(1)


def modes_asked(desk):
    commands = [m for m in desk.sent if getattr(m, "command", 0) == mavlink.MAV_CMD_DO_SET_MODE]
    return {int(m.param2) << 16 | int(m.param3) << 24 for m in commands}


def indoors(monkeypatch):
    return Desk(monkeypatch, external=True).engage(2)


def test_a_late_pose_is_brought_up_to_date(monkeypatch):
    desk, path = indoors(monkeypatch), []
    desk.poses = lambda pose: None
    desk.run(0.1, until=lambda: path.append((desk.now, desk.px4.truth[[0, 1, 2, 6, 7, 8, 9]])))
    desk.mail.odometry.post(path[0][1], path[0][0])
    desk.run(1 / 150)
    last = [m for m in desk.sent if m.get_type() == "VISION_POSITION_ESTIMATE"][-1]
    assert last.x == approx(desk.position[0], abs=0.03) and last.x - path[0][1][0] > 0.3


@pytest.mark.parametrize("frozen", [False, True])
def test_lost_odometry_ends_in_a_gentle_landing(monkeypatch, frozen):
    desk = indoors(monkeypatch)
    last = desk.px4.truth[[0, 1, 2, 6, 7, 8, 9]]
    desk.poses = lambda pose: last if frozen else None
    assert desk.run(12, until=lambda: desk.commander.landed) and modes_asked(desk) == {Mode.LAND}
    assert any(text == "stopping: the odometry is lost" + ": its pose is frozen" * frozen for text in desk.events)
    assert 150 * np.diff(np.array(desk.path)[:, 2]).max() < 1


def test_no_fallback_needs_a_global_position(monkeypatch):
    desk = indoors(monkeypatch)
    desk.sees = lambda points: None
    desk.run(4)
    assert (desk.state, desk.commander.mode, modes_asked(desk)) == (State.READY, Mode.POSITION, {Mode.POSITION})


def test_a_loop_closure_is_passed_on_as_a_reset(monkeypatch):
    desk = indoors(monkeypatch)
    desk.run(0.2)
    desk.poses = lambda pose: pose + np.eye(7)[1] * 0.7
    desk.run(2)
    assert {m.reset_counter for m in desk.sent if m.get_type() == "VISION_POSITION_ESTIMATE"} == {0, 1}
    assert desk.state == State.FLYING and desk.loop.tick.shift[1] == approx(0.7, abs=0.1)


def test_an_outlier_and_a_flipped_attitude_never_reach_px4(monkeypatch):
    desk = indoors(monkeypatch)
    for seconds, change in (0.1, lambda pose: pose + np.eye(7)[1] * 3), (1, lambda pose: pose):
        desk.poses = change
        desk.run(seconds)
    assert desk.state == State.FLYING
    desk.poses = lambda pose: np.array([*pose[:3], *turned(2, 180)])
    desk.run(1)
    sent = [m for m in desk.sent if m.get_type() == "VISION_POSITION_ESTIMATE"]
    assert max(abs(m.y) + abs(m.yaw) + m.reset_counter for m in sent) < 0.9
    assert "stopping: the odometry is lost: its attitude has jumped" in desk.events


@given(st.tuples(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3)))
def test_px4_is_sent_the_attitude_as_its_euler_angles(angles):
    sent = []
    autopilot = Fields(_mav=Fields(vision_position_estimate_send=lambda *fields: sent.extend(fields[4:7])))
    Autopilot.send_pose(autopilot, [0, 0, 0, *Rotation.from_euler("xyz", angles).as_quat(scalar_first=True)], 0)
    assert sent == approx(angles, abs=1e-6)


def test_a_restart_in_the_air_does_not_anchor_the_world_there(monkeypatch):
    desk = Desk(monkeypatch, external=True, odometry_anchor=(0, 0, -3))
    desk.loop._origin = Origin(desk.autopilot, desk.orders, desk.mail.origin)
    desk.run(6)
    assert desk.events[-1] == "not ready: PX4 has not said where it took off"


def test_a_pose_in_the_wrong_axes_keeps_control_from_being_taken(monkeypatch):
    desk = Desk(monkeypatch, external=True)
    desk.poses = lambda pose: np.array([*pose[:3], *turned(1, 20)])
    desk.run(6)
    assert desk.events[-1] == "not ready: PX4's estimate does not agree with the odometry"


def test_the_audit_wants_the_odometry_fused_and_no_hold():
    values = dict.fromkeys(AUDITED, 0)
    outdoors = {"COM_OBL_RC_ACT": 5, "NAV_RCL_ACT": 1, "GF_ACTION": 2}
    wanted = corrections(audit(outdoors, (1, 16), external=True), values)
    only_indoors = dict(wanted.items() - corrections(audit(outdoors, (1, 16)), values).items())
    fused = {"EKF2_EV_CTRL": 11, "EKF2_HGT_REF": 3, "EKF2_GPS_CTRL": 0, "EKF2_MAG_TYPE": 5}
    assert only_indoors == fused | {"COM_OBL_RC_ACT": 4, "NAV_RCL_ACT": 3, "GF_ACTION": 5}
    assert [finding.parameter for finding in audit(wanted, (1, 16), external=True)] == ["RC_MAP_KILL_SW"]


def map_from(origin):
    return replace(OccupancyMap.empty(np.zeros(3), np.ones(3)), origin=origin)


ON_GPS, IN_LAB = MapOrigin(place=HOME), MapOrigin(frame="lab", place=(1, 1, 0))


@pytest.mark.parametrize("origin", [None, ON_GPS, IN_LAB])
def test_a_map_keeps_its_origin(tmp_path, origin):
    save_map(tmp_path / "m.npz", map_from(origin))
    assert load_map(tmp_path / "m.npz").origin == origin and np.load(tmp_path / "m.npz")["version"] == 1 + bool(origin)


@pytest.mark.parametrize(
    "origin, take_off, home, frame, outcome",
    [
        (None, None, None, None, (0, 0, 0)),
        (ON_GPS, None, (47.0001, 8, 407), None, (-11.12, 0, 0)),
        (ON_GPS, (5, 0, 0), None, None, (-5, 0, 0)),
        (IN_LAB, None, None, "lab", (-2, 0, 0)),
        (None, (0, 2, 0), None, "lab", (0, -2, 0)),
        (ON_GPS, None, (48, 8, 0), None, "111 km away"),
        (IN_LAB, (0, 0, 0), None, None, "mapped by odometry"),
        (IN_LAB, None, None, "odom", "frame 'lab'"),
        (ON_GPS, None, None, "lab", "--take-off"),
        (None, None, None, "lab", "--take-off"),
    ],
)
def test_a_map_is_anchored_or_refused(origin, take_off, home, frame, outcome):
    arguments = map_from(origin), take_off, bool(frame), home, frame and Pose((3, 1, 0), LEVEL, 0, frame), Path("m")
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            anchored(*arguments)
    else:
        assert anchored(*arguments).low == approx(outcome, abs=0.01)


def test_a_scan_shows_a_map_that_lies_wrong():
    bench = Bench(world_of(make_shapes(BOX, [(8, 10, -3)], (0.4, 16, 6))))
    bench.look(steps=3)
    wall = np.array([(5.8, east, down) for east in np.linspace(-2, 2, 12) for down in np.linspace(-1, 1, 6)]).T
    state = np.array([2, 10, -2, 0, 0, 0, *LEVEL])
    assert bench.map.occupied.any() and not map_findings(wall, Mount(), state, bench.map)
    (finding,) = map_findings(wall, Mount(), state, replace(bench.map, low=bench.map.low + np.array([1.5, 0, 0])))
    assert "does not fit this place" in finding.problem
