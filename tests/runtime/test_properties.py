"""Whatever comes in, what goes out is finite and within the limits."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from desk import CAUTIOUS, Desk, shipped
from helpers import airframe, world_of
from quadtool_bridge.autonomy.lanes import COMMAND, blocks, only_lane
from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.autonomy.throttle import thrust_for
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.vehicle.conditions import Conditions, attitudes
from quadtool_sim.vehicle.fleet import Fleet

WILD = st.floats(width=32) | st.floats(-3, 3, width=32)
SEEDS = st.integers(0, 2**31)
ABUSES = st.one_of(
    st.tuples(st.sampled_from(["lose", "delay", "repeat", "corrupt", "foreign", "stall"]), SEEDS),
    st.tuples(st.just("state"), st.lists(WILD, min_size=13, max_size=13)),
    st.tuples(st.just("scan"), st.lists(st.floats(-12, 12, width=32), max_size=30)),
)


def abuse(flown, kind, detail):
    rng, held = np.random.default_rng(detail if isinstance(detail, int) else 0), []
    forger = mavlink.MAVLink(SimpleNamespace(write=flown.up.inbox.append), 1, 1)
    carriers = {
        "lose": lambda packet: [packet] * (rng.random() < 0.5),
        "delay": lambda packet: held.append(packet) or ([held.pop(rng.integers(len(held)))] if len(held) > 5 else []),
        "repeat": lambda packet: held.append(packet) or [packet, held[rng.integers(len(held))]],
        "corrupt": lambda packet: [bytes(b ^ (rng.random() < 0.005) * 85 for b in packet)[: rng.integers(600)]],
    }
    flown.down.carry = carriers.get(kind, lambda packet: [packet])
    if kind == "stall":
        flown.run(0.2 * rng.random(), runtime=False)
    elif kind == "scan":
        points = np.tile(np.float32(detail), 3)[: 3 * len(detail)].reshape(-1, 3).T.copy()
        flown.sees = lambda _: points
    elif kind in ("state", "foreign"):
        forger.srcSystem, s = (1, detail) if kind == "state" else (2, rng.normal(0, 50, 13).tolist())
        length, frame = math.hypot(*s[6:10]), mavlink.MAV_FRAME_LOCAL_NED
        attitude = [q / length for q in s[6:10]] if 0 < length < math.inf else s[6:10]
        stamp = round(flown.px4.now * 1e6) + 9000
        forger.odometry_send(stamp, frame, frame, *s[:3], attitude, *s[3:6], *s[10:], [0] * 21, [0] * 21)
        forger.srcSystem = 2
        forger.current_mode_send(0, Mode.POSITION, Mode.POSITION)
    flown.run(0.15)


@settings(max_examples=25, phases=[Phase.generate])
@given(st.lists(ABUSES, min_size=1, max_size=8))
def test_no_sequence_of_packets_or_scans_yields_a_bad_command(abuses):
    with pytest.MonkeyPatch.context() as monkeypatch:
        flown = Desk(monkeypatch, limits=CAUTIOUS).engage(then=0.5)
        for kind, detail in abuses:
            abuse(flown, kind, detail)
    modes = {m.param2 * 65536 + m.param3 * 2**24 for m in flown.sent if m.get_type() == "COMMAND_LONG"}
    assert modes <= {Mode.HOLD, Mode.POSITION, Mode.LAND}
    for m in flown.setpoints():
        if m.get_type() == "SET_ATTITUDE_TARGET":
            assert math.hypot(m.body_roll_rate, m.body_pitch_rate) <= 5.001 and abs(m.body_yaw_rate) <= 2.001
            assert 0.25 < m.thrust <= 1
        else:
            assert m.type_mask & 0b111 == 0b111 and math.hypot(m.vx, m.vy, m.vz) < 2.5
            assert math.hypot(m.afx, m.afy, m.afz) < 2.6


@given(st.lists(st.sampled_from([-1.0, 0.0, 1.0]), min_size=4, max_size=4), st.floats(0, 0.6), st.floats(-3.2, 3.2))
def test_any_command_can_be_flown_for_three_tenths_of_a_second(action, tilt, bearing):
    """From a cruise at up to 35° of tilt, it then has not turned over, and sinks slowly enough to stop in a metre."""
    orders, fleet, tick = Orders(shipped(), world_of().briefing(0.38), Conduct()), Fleet(airframe(), 1), Tick()
    attitude = attitudes(tilt * np.array([[math.cos(bearing), math.sin(bearing), 0]]), np.zeros(1))
    fleet.reset(np.arange(1), Conditions(), (2, 10, -4), attitude=attitude)
    helm, commands, truth = orders.helm(1.0), blocks(COMMAND, 1), only_lane(fleet.truth)
    helm._policy = lambda _: np.float32([action])
    tick.state[:], tick.hover_throttle[0] = truth, fleet.hover_throttle
    helm.step(tick)
    only_lane(commands)[:] = (
        *tick.command[:3],
        thrust_for(tick.command[3], np.float32(airframe().max_thrust), np.float32(1)),
    )
    fleet.tick(commands, 45)
    assert math.degrees(2 * math.asin(math.hypot(*truth[7:9]))) < 58 and truth[5] < 2.0 and truth[2] < -3.7
