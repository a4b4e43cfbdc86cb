"""The temporary target, followed by a vehicle that is always exactly on it."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from helpers import airframe, state_at
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, only_lane
from quadtool_bridge.autonomy.reference import HOLDS, LEASH, POINT, VELOCITY, Reference
from quadtool_bridge.autonomy.route import Errand

ENVELOPE = airframe().envelope
START, GOAL, LOW, HIGH = np.array([(3, 5, -2), (9, 5, -2), (0, 0, -5), (12, 10, 0)], float)


def started():
    reference = Reference(ENVELOPE)
    reference.reset(0, Errand(START, GOAL, LOW, HIGH), 0.0)
    return reference


def glide(reference, seconds):
    """Rows of position, velocity, acceleration and heading."""
    target = only_lane(reference.targets)
    return np.array([only_lane(reference.step(state_at(target[:3]))).copy() for _ in range(seconds * CONTROL_HZ)])


@given(st.lists(st.tuples(*[st.floats(-1, 1)] * 3), min_size=1, max_size=3))
def test_no_plan_takes_the_vehicle_out_of_bounds_or_past_its_acceleration(directions):
    reference = started()
    reference.plans[0, HOLDS] = 0
    for direction in directions:
        reference.plans[0, VELOCITY] = ENVELOPE.speed * np.divide(direction, max(np.linalg.norm(direction), 1))
        rows = glide(reference, 2)
        assert (rows[:, :3] > LOW + ENVELOPE.radius).all() and (rows[:, :3] < HIGH - ENVELOPE.radius).all()
        assert np.linalg.norm(rows[:, 6:9], axis=1).max() <= ENVELOPE.acceleration + 1e-3


def test_it_settles_on_a_point_without_overshoot():
    reference = started()
    reference.plans[0, POINT] = GOAL
    rows = glide(reference, 7)
    assert rows[-1, :3] == approx(GOAL, abs=0.01) and rows[:, 0].max() < GOAL[0] + 0.02


def test_it_waits_for_a_vehicle_that_is_held_back():
    reference = started()
    reference.plans[0, POINT] = GOAL
    for _ in range(3 * CONTROL_HZ):
        reference.step(state_at(START))
    assert np.linalg.norm(only_lane(reference.targets)[:3] - START) == approx(LEASH)
