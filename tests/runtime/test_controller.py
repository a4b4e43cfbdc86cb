"""The public controller, with the shipped policy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from helpers import LEVEL, SHIPPED, airframe
from quadtool import Controller
from quadtool.evaluation.controller_gate import controller_gate, final_error, slowness
from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, blocks, only_lane
from quadtool_bridge.autonomy.throttle import throttle_for, thrust_for
from quadtool_bridge.autonomy.vectors import GRAVITY, F
from quadtool_bridge.bundle import Bundle
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import Fleet

STILL = (0, 0, 0)
HOVER = {"position": (1, 2, -3), "velocity": STILL, "attitude": LEVEL, "body_rates": STILL, "target": (1, 2, -3)}


@pytest.fixture(scope="module")
def loaded():
    return Controller.load(SHIPPED)


@pytest.fixture
def controller(loaded):
    loaded.reset()
    return loaded


def test_on_target_it_commands_a_hover(controller):
    command = controller.step(**HOVER)
    assert [*command.body_rates, command.thrust] == approx([0, 0, 0, GRAVITY], abs=1e-4)


def test_it_learns_an_unknown_payload_and_wind_and_turns_to_its_heading(controller):
    fleet, commands = Fleet(airframe(), 1), blocks(COMMAND, 1)
    fleet.reset(np.arange(1), Conditions(mass=1.2, wind=np.array([3.0, -3, 0])), (0, 0, -10))
    for _ in range(12 * CONTROL_HZ):  # the heading is the last to settle
        command = controller.step(*np.split(only_lane(fleet.estimate), [3, 6, 10]), (2, 1, -11), heading=2.0)
        only_lane(commands)[:] = *command.body_rates, command.thrust
        fleet.tick(commands)
    truth = only_lane(fleet.truth)
    assert truth[:3] == approx([2, 1, -11], abs=1e-3)
    assert 2 * np.arctan2(truth[9], truth[6]) == approx(2.0, abs=0.005)
    assert command.thrust == approx(1.2 * GRAVITY, rel=0.02)


@pytest.mark.parametrize(
    "name, value", [("position", (0, np.nan, 0)), ("target", (1, 2)), ("attitude", (0, 0, 0, 0)), ("heading", np.inf)]
)
def test_a_bad_argument_is_named_and_leaves_no_trace(controller, name, value):
    with pytest.raises(ValueError, match=name):
        controller.step(**HOVER | {name: value})
    assert controller.step(**HOVER).thrust == approx(GRAVITY, abs=1e-4)


vectors = st.tuples(*[st.floats(-1e5, 1e5)] * 3)


@given(vectors, vectors, vectors, vectors, st.sampled_from([LEVEL, (0, 1, 0, 0), (0, 0, 0, -1), (0.5, 0.5, -0.5, 0.5)]))
def test_any_finite_state_gets_a_command_within_the_limits(loaded, position, velocity, rates, acceleration, attitude):
    command = loaded.step(position, velocity, attitude, rates, STILL, STILL, acceleration)
    assert np.abs(command.body_rates).max() <= 5
    assert 1 < command.thrust <= airframe().max_thrust + 1e-4


@pytest.mark.parametrize("curve", [0, 0.3, 1])
def test_throttle_inverts_the_thrust_curve_down_to_zero(curve):
    for throttle in 0, 0.1, 0.77, 1:
        assert throttle_for(thrust_for(F(throttle), F(20), F(curve)), F(20), F(curve)) == approx(throttle, abs=1e-6)
    assert throttle_for(F(99), F(20), F(curve)) == 1
    assert np.isnan(throttle_for(F(np.nan), F(20), F(curve)))


def test_the_shipped_controller_meets_its_targets_on_episodes_that_its_gate_never_flew():
    policy = Bundle.load(SHIPPED).policy("controller")
    gate = controller_gate(policy, airframe(), seed=12345)
    assert gate.passed and gate["step_time"] <= 1.1 and gate["figure_of_eight_error"] <= 0.1
    assert final_error(policy, airframe(), np.random.default_rng(0)).max() <= 3e-5


def test_a_policy_that_does_nothing_fails_every_check():
    gate = controller_gate(lambda features: np.zeros((len(features), 4), np.float32), airframe(), seed=0)
    assert [check.passed for check in gate.checks] == [False] * 4


def test_only_slower_airframes_get_wider_limits():
    assert slowness(airframe()) == slowness(airframe("kppo")) == 1 < slowness(airframe(mass=2.6)) < 1.3
