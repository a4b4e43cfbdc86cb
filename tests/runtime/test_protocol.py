"""One set of tests for the stand-in and for real PX4, so that the two agree on what the runtime relies on."""

import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from helpers import sortie_in
from quadtool.sitl.backends import TRUTH
from quadtool.sitl.session import prepared_field
from quadtool_bridge.link import conversation
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_sim.world.generators import drill_field


@pytest.fixture(params=["stand-in", "px4"])
def pilot(request):
    executable = request.getfixturevalue("px4") if request.param == "px4" else None
    with prepared_field(sortie_in(drill_field(), Path(), executable)) as field:
        yield field.pilot


def answer(pilot, command, *parameters):
    answers = pilot.autopilot.answers
    answers.pop(command, None)
    assert pilot.wait(lambda: command in answers, 5, lambda: pilot.autopilot.command(command, *parameters))
    return answers[command]


def in_offboard(pilot):
    pilot.arm()
    pilot.take_off(3)
    pilot.wait(lambda: False, 1)  # or PX4 may take the stick that was just let go for a takeover
    pilot.chores.append(pilot.autopilot.send_stop)
    pilot.select(Mode.OFFBOARD)


def test_on_the_ground(pilot):
    autopilot, estimate = pilot.autopilot, pilot.autopilot.estimate
    assert pilot.wait(lambda: autopilot.armable, 30)
    assert TRUTH in autopilot.newest and not autopilot.armed
    assert estimate.state[3:6] == approx([0, 0, 0], abs=0.2)

    # The estimate is slower than the control loop. Its own stamps say so, whatever the load on this computer.
    stamps = set()
    pilot.wait(lambda: stamps.add(estimate.stamp), 1)
    assert 0.004 < np.median(np.diff(sorted(stamps))) < 0.014

    conversation.write_parameters(autopilot, wanted := {"COM_OBL_RC_ACT": 4, "COM_OF_LOSS_T": 0.5})
    assert conversation.read_parameters(autopilot, [*wanted, "NO_SUCH_NAME"]) == wanted
    assert conversation.read_version(autopilot) == (1, 16)

    # Offboard is accepted with no setpoints flowing, and then arming is refused.
    assert answer(pilot, mavlink.MAV_CMD_DO_SET_MODE, 1, 6) == 0
    assert pilot.wait(lambda: autopilot.mode == Mode.OFFBOARD and not autopilot.armable, 5)
    assert answer(pilot, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1) != 0


def test_in_the_air(pilot):
    autopilot, estimate = pilot.autopilot, pilot.autopilot.estimate
    in_offboard(pilot)
    pilot.wait(lambda: False, 3)
    throttle = autopilot.throttle
    assert throttle == approx(0.77, abs=0.03) and answer(pilot, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0) != 0

    # Each body rate has the sign that FRD gives it.
    for axis in range(3):
        pilot.chores[-1] = lambda k=axis: autopilot.send_rates(np.eye(3)[k].tolist(), throttle)
        assert pilot.wait(lambda k=axis: estimate.state[10 + k] > 0.6, 2)
        pilot.chores[-1] = autopilot.send_stop
        pilot.wait(lambda: False, 1.5)

    # Velocity is in NED, whatever the heading.
    pilot.chores[-1] = lambda: autopilot.send_target([0, 0, 0, 2, 0, 0, 0, 0, 0, math.pi / 2], 0b111)
    assert pilot.wait(lambda: estimate.state[3] > 1.5 and estimate.state[9] > 0.65, 8) and abs(estimate.state[4]) < 0.5
    pilot.chores[-1] = autopilot.send_stop
    pilot.land()
    assert not autopilot.armed


def test_losing_offboard(pilot):
    autopilot = pilot.autopilot
    in_offboard(pilot)

    # Silence ends Offboard, which stays the intended mode, and setpoints alone bring it back.
    pilot.chores.pop()
    assert pilot.wait(lambda: (autopilot.mode, autopilot.intended_mode) == (Mode.HOLD, Mode.OFFBOARD), 5)
    pilot.chores.append(autopilot.send_stop)
    assert pilot.wait(lambda: autopilot.mode == Mode.OFFBOARD, 5)

    # A mode that someone asked for stays, whatever we send; and with no setpoints, Offboard cannot be chosen.
    pilot.select(Mode.HOLD)
    assert not pilot.wait(lambda: autopilot.mode == Mode.OFFBOARD, 1)
    pilot.chores.pop()
    pilot.wait(lambda: False, 1)
    assert not pilot.wait(
        lambda: autopilot.intended_mode == Mode.OFFBOARD, 1, lambda: autopilot.request_mode(Mode.OFFBOARD)
    )
