"""What the link takes in and lets out, against a peer that the test plays."""

import hashlib
import select
from contextlib import closing
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import LEVEL, turned
from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.frames import Splitter
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.signing import read_key, sign_with
from quadtool_bridge.link.transport import Transport


@pytest.fixture
def link():
    with (
        closing(Autopilot.open("udpin:127.0.0.1:0")) as autopilot,
        closing(Transport.open(f"udpout:127.0.0.1:{autopilot.port}", 1, 1)) as peer,
    ):
        peer.mav.heartbeat_send(2, mavlink.MAV_AUTOPILOT_PX4, 0, Mode.HOLD, 3)
        poll(autopilot)
        yield autopilot, peer


def poll(autopilot):
    while select.select([autopilot.transport.socket], [], [], 0.05)[0]:
        autopilot.poll()


def send_odometry(peer, stamp, north, attitude=LEVEL, frame=mavlink.MAV_FRAME_LOCAL_NED, resets=0):
    peer.mav.odometry_send(stamp, frame, frame, north, 0, 0, attitude, 0, 0, 0, 0, 0, 0, [0] * 21, [0] * 21, resets)


def test_only_the_newest_sound_state_is_kept(link):
    autopilot, peer = link
    send_odometry(peer, 10, 1.0)
    send_odometry(peer, 30, 3.0)
    send_odometry(peer, 20, 2.0)
    send_odometry(peer, 40, np.nan)
    send_odometry(peer, 50, 5.0, attitude=(0, 0, 0, 0))
    send_odometry(peer, 60, 6.0, frame=mavlink.MAV_FRAME_BODY_FRD)
    peer.socket.send(b"not MAVLink at all")
    poll(autopilot)
    assert (autopilot.estimate.state[0], autopilot.estimate.stamp) == (3.0, 30e-6)


def test_another_systems_heartbeat_is_not_the_autopilots(link):
    autopilot, peer = link
    peer.mav.srcSystem = 2
    peer.mav.heartbeat_send(2, mavlink.MAV_AUTOPILOT_PX4, mavlink.MAV_MODE_FLAG_SAFETY_ARMED, Mode.OFFBOARD, 4)
    poll(autopilot)
    assert (autopilot.mode, autopilot.armed) == (Mode.HOLD, False)


@pytest.mark.parametrize("rates, throttle", [((0, 0, 0), np.nan), ((np.inf, 0, 0), 0.5)])
def test_a_setpoint_that_is_not_finite_never_leaves(link, rates, throttle):
    autopilot, peer = link
    with pytest.raises(FlightError, match="not finite"):
        autopilot.send_rates(rates, throttle)
    autopilot.send_rates((1, 2, 3), 0.5)
    select.select([peer.socket], [], [], 5)
    sent = [m for m in peer.receive() if m.get_type() == "SET_ATTITUDE_TARGET"]
    assert [(m.type_mask, m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate, m.thrust) for m in sent] == [
        (128, 1, 2, 3, 0.5)
    ]


@pytest.mark.parametrize("url", ["/dev/ttyACM0", "udp:14540", "udpin:127.0.0.1:99999", ""])
def test_a_url_that_is_not_understood_is_refused(url):
    with pytest.raises(InputError, match="is not a URL"):
        Autopilot.open(url)


def test_resets_are_measured_whether_or_not_they_are_counted(link):
    autopilot, peer = link
    send_odometry(peer, 10_000, 1.0)
    send_odometry(peer, 20_000, 1.1)
    send_odometry(peer, 30_000, 1.4, turned(2, 4), resets=1)
    send_odometry(peer, 40_000, 6.4, turned(2, 4), resets=1)
    poll(autopilot)
    assert autopilot.estimate.shift == pytest.approx((5.3, 0, 0, np.radians(4)), abs=1e-5)


def test_with_a_key_only_signed_packets_pass_and_each_only_once(link):
    autopilot, peer = link
    sign_with(autopilot.transport.mav, key := bytes(range(32)))
    send_odometry(peer, 10, 1.0)
    sign_with(peer.mav, bytes(32))
    peer.mav.signing.timestamp += 10**9  # a forger's stamp must not shut out the true sender
    send_odometry(peer, 20, 2.0)
    poll(autopilot)
    assert autopilot.estimate.state == ()

    sign_with(peer.mav, key)
    peer.socket.send(first := peer.mav.current_mode_encode(0, Mode.OFFBOARD, Mode.OFFBOARD).pack(peer.mav))
    peer.mav.current_mode_send(0, Mode.POSITION, Mode.POSITION)
    peer.socket.send(first)
    poll(autopilot)
    assert autopilot.mode == Mode.POSITION

    autopilot.send_stop()
    select.select([peer.socket], [], [], 5)
    sent = bytes(next(m for m in peer.receive() if m.get_type() == "SET_POSITION_TARGET_LOCAL_NED").get_msgbuf())
    assert sent[-6:] == hashlib.sha256(key + sent[:-6]).digest()[:6]


def test_a_key_is_hexadecimal_or_a_passphrase(tmp_path):
    (path := tmp_path / "key").write_text("0a" * 32 + "\r\n", encoding="utf-8-sig")
    assert read_key(path) == b"\n" * 32
    path.write_text("open sesame\n")
    assert read_key(path) == hashlib.sha256(b"open sesame").digest()


@given(st.lists(st.integers(1, 300), min_size=1), st.binary(max_size=20))
def test_frames_come_whole_however_a_line_cuts_them(sizes, noise):
    mav = mavlink.MAVLink(None, 1, 1)
    frames = [mav.timesync_encode(0xFDFE, 1).pack(mav), mav.timesync_encode(2, 3).pack(mav, force_mavlink1=True)]
    sign_with(mav, bytes(32))
    frames.append(mav.timesync_encode(4, 5).pack(mav))
    data, splitter = noise.translate(None, b"\xfd\xfe").join(frames), Splitter()
    parts = [data[a:b] for a, b in pairwise([0, *accumulate(sizes), 10**6])]
    assert [frame for part in parts for frame in splitter.frames(part)] == frames
