"""The rigid body against closed forms."""

import math

import numpy as np
import pytest
from pytest import approx

from helpers import airframe
from quadtool_bridge.autonomy.lanes import only_lane
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import DT, PHYSICS_HZ, Fleet, rotation_of

NO_DRAG = {"rotor": 0, "quadratic": 0}
INSTANT = {"lag_up": 0, "lag_down": 0}
STILL_AIR = Conditions()


def flown(frame, throttles, seconds, speeds=None, conditions=STILL_AIR, position=(0, 0, -100), **state):
    """The true state and the body's record, after holding some throttles."""
    fleet = Fleet(frame, 1)
    fleet.reset(np.arange(1), conditions, position, **state)
    fleet.vehicles["body"]["rotor_speeds"][0, :, 0] = throttles if speeds is None else speeds
    for _ in range(round(seconds * PHYSICS_HZ)):
        fleet.drive(np.broadcast_to(throttles, (1, 4)), DT)
    return only_lane(fleet.truth).astype(float), fleet.vehicles["body"][0]


def hover_throttle(frame):
    return Fleet(frame, 1).hover_throttle


def test_a_throw_follows_a_parabola():
    state, _ = flown(airframe(drag=NO_DRAG), 0.0, 2.0, velocity=(3, -1, -4))
    assert state[:6] == approx([6, -2, -108 + 2 * GRAVITY, 3, -1, 2 * GRAVITY - 4], abs=2e-3)


@pytest.mark.parametrize("preset, throttle", [("x500", 0.769), ("px4-sih", 0.490)])
def test_hover_throttle_holds_the_vehicle_still(preset, throttle):
    frame = airframe(preset)
    assert hover_throttle(frame) == approx(throttle, abs=1e-3)
    assert flown(frame, hover_throttle(frame), 2.0)[0][:6] == approx([0, 0, -100, 0, 0, 0], abs=1e-3)


def test_a_fall_with_quadratic_drag_follows_the_tanh_law():
    frame = airframe(drag={"rotor": 0, "quadratic": 0.2})
    terminal = math.sqrt(frame.mass * GRAVITY / 0.2)
    assert flown(frame, 0.0, 1.5)[0][5] == approx(terminal * math.tanh(GRAVITY * 1.5 / terminal), rel=2e-3)


def test_wind_carries_the_vehicle_along_exponentially():
    frame = airframe("px4-sih")  # 1 N per m/s on 1 kg
    state, _ = flown(frame, hover_throttle(frame), 1.0, conditions=Conditions(wind=np.array([0, 4.0, 0])))
    assert state[3:6] == approx([0, 4 * (1 - math.exp(-1)), 0], abs=5e-3)


def test_pitching_up_accelerates_backward():
    frame, half = airframe(drag=NO_DRAG), math.radians(10)
    state, _ = flown(frame, hover_throttle(frame), 1.0, attitude=(math.cos(half), 0, math.sin(half), 0))
    assert state[3:6] == approx(GRAVITY * np.array([-math.sin(2 * half), 0, 1 - math.cos(2 * half)]), abs=1e-3)


@pytest.mark.parametrize("before, after, lag", [(0.2, 0.9, 0.0125), (0.9, 0.2, 0.025)])
def test_rotors_lag_by_their_own_time_constant_each_way(before, after, lag):
    _, body = flown(airframe(), after, 0.02, speeds=before)
    assert body["rotor_speeds"][0, 0] == approx(after + (before - after) * math.exp(-0.02 / lag), rel=1e-3)


@pytest.mark.parametrize("axis, faster", [(0, [1, 2]), (1, [0, 2]), (2, [0, 1])])
def test_each_pair_of_rotors_turns_the_body_its_way(axis, faster):
    frame, throttles = airframe(rotors=INSTANT), np.full(4, 0.6)
    throttles[faster] = 0.8
    lever = frame.rotors.torque_ratio if axis == 2 else frame.rotors.arm / math.sqrt(2)
    acceleration = 2 * frame.rotors.max_thrust * (0.8**2 - 0.6**2) * lever / frame.inertia[axis]
    assert flown(frame, throttles, 0.1)[0][10:] == approx(0.1 * acceleration * np.eye(3)[axis], abs=1e-3)


def test_a_tumble_keeps_its_angular_momentum():
    frame, rates = airframe(inertia=(0.02, 0.03, 0.045)), np.array([2.0, 0.5, -1.5])
    state, _ = flown(frame, 0.0, 1.0, rates=rates)
    assert rotation_of(state[6:10]) @ (frame.inertia * state[10:]) == approx(frame.inertia * rates, abs=5e-4)
    assert np.linalg.norm(state[6:10]) == approx(1, abs=1e-6)


def test_spinning_rotors_make_the_body_precess():
    frame = airframe(rotors={"torque_ratio": 1e-9})
    turn = 0.5 * -2 * 0.8 * frame.rotors.momentum / frame.inertia[0]  # the first two rotors' momentum points up
    state, _ = flown(frame, np.array([0.8, 0.8, 0, 0]), 0.5, rates=(1, 0, 0))
    assert state[10:12] == approx([math.cos(turn), math.sin(turn)], abs=5e-3)


def test_a_battery_sags_under_load_and_fades_as_it_empties():
    frame = airframe(battery={"sag": 0.05, "fade": 0.1, "endurance": 4.0})
    assert flown(frame, 1.0, 2.0)[1]["rotor_speeds"][0, 0] == approx(1 - 0.05 - 0.1 / 2, abs=1e-3)


def test_the_ground_stops_a_fall_and_records_the_impact():
    state, body = flown(airframe(drag=NO_DRAG), 0.0, 1.0, position=(1, 2, -2))
    assert state[:6].tolist() == [1, 2, 0, 0, 0, 0]
    assert body["impact"][0] == approx(math.sqrt(4 * GRAVITY), abs=0.04)
