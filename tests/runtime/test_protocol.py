"""One set of tests for the stand-in and for real PX4, so that the two agree on what the runtime relies on."""

import math
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from helpers import SHIPPED, airframe
from quadtool.sitl.backends import TRUTH, open_backend
from quadtool.sitl.handshake import shake_hands
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.runtime import flight
from quadtool_bridge.runtime.pilot import Pilot, TakenOverError
from quadtool_bridge.runtime.planning import Mailboxes
from quadtool_sim.autopilot.stage import Stage
from quadtool_sim.world.generators import open_field

START = np.array([0, 0, -3.0])


@pytest.fixture(params=["stand-in", "px4"])
def pilot(request):
    executable = request.getfixturevalue("px4") if request.param == "px4" else None
    bundle = Bundle.load(SHIPPED)
    stage = Stage(replace(open_field(5), start=START), bundle.manifest.sensor, Mailboxes().scans)
    with ExitStack() as stack:
        backend = stack.enter_context(open_backend(stage, airframe(), 0, executable, None))
        pilot = Pilot(backend.autopilot, bundle)
        backend.simulator.wait_until_ready()
        shake_hands(pilot, backend)
        yield pilot


def wait(pilot, done, seconds=5, request=lambda: None, meanwhile=lambda: None):
    return flight.insist(pilot, request, done, seconds, meanwhile)


def answer(pilot, command, request, meanwhile=lambda: None):
    newest = pilot.autopilot.newest
    newest.pop("COMMAND_ACK", None)
    assert wait(
        pilot, lambda: "COMMAND_ACK" in newest and newest["COMMAND_ACK"].command == command, 5, request, meanwhile
    )
    return newest["COMMAND_ACK"].result


def airborne(pilot):
    flight.arm(pilot)
    pilot.origin = -np.array(pilot.autopilot.state[:3])
    return flight.take_off(pilot, START, 0.0)


def test_on_the_ground(pilot):
    autopilot = pilot.autopilot
    assert wait(pilot, lambda: autopilot.armable, 30)
    assert TRUTH in autopilot.newest and not autopilot.armed
    assert autopilot.state[3:6] == approx([0, 0, 0], abs=0.2)

    # The estimate is slower than the control loop. Its own stamps say so, whatever the load on this computer.
    stamps = sorted({autopilot.state_stamp for _ in pilot.ticks(1)})
    assert 4000 < np.median(np.diff(stamps)) < 14_000

    for name in "MAV_SYS_ID", "COM_OF_LOSS_T":
        assert wait(pilot, lambda n=name: n in autopilot.parameters, 5, lambda n=name: autopilot.request_parameter(n))
        assert autopilot.parameters[name] == 1

    # Offboard is accepted with no setpoints flowing, and then arming is refused.
    assert answer(pilot, mavlink.MAV_CMD_DO_SET_MODE, lambda: autopilot.request_mode(Mode.OFFBOARD)) == 0
    assert wait(pilot, lambda: autopilot.mode == Mode.OFFBOARD and not autopilot.armable)
    assert answer(pilot, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, lambda: autopilot.request_arming(True)) != 0
    flight.arm(pilot)
    assert autopilot.armed


def test_in_the_air(pilot):
    autopilot, hover = pilot.autopilot, flight.target_at(START, 0.0)
    throttle = airborne(pilot)
    assert throttle == approx(0.77, abs=0.02)
    assert (
        answer(
            pilot,
            mavlink.MAV_CMD_COMPONENT_ARM_DISARM,
            lambda: autopilot.request_arming(False),
            lambda: pilot.steer(hover),
        )
        != 0
    )

    # Each body rate has the sign that FRD gives it.
    for axis in range(3):
        rates = np.eye(3)[axis].tolist()
        assert wait(
            pilot,
            lambda k=axis: pilot.values[10 + k] > 0.6,
            2,
            meanwhile=lambda r=rates: autopilot.send_rates(r, throttle),
        )
        flight.hold(pilot, hover, 1.5)

    # Velocity is in NED, whatever the heading.
    pilot.engage(throttle)
    flight.hold(pilot, flight.target_at(START, math.pi / 2), 2)
    north = flight.target_at(START + np.array([3, 0, 0]), math.pi / 2)
    assert wait(pilot, lambda: pilot.values[3] > 1.5, meanwhile=lambda: pilot.steer(north))
    assert abs(pilot.values[4]) < 0.5

    flight.land(pilot)
    assert not autopilot.armed and pilot.values[2] == approx(0, abs=0.3)
    flight.arm(pilot)  # a second flight starts from Offboard


def test_losing_offboard(pilot):
    autopilot, hover = pilot.autopilot, flight.target_at(START, 0.0)
    airborne(pilot)

    # Silence ends Offboard after a second, and setpoints alone bring it back.
    silent_since = autopilot.state_stamp
    assert wait(pilot, lambda: autopilot.mode != Mode.OFFBOARD)
    assert autopilot.state_stamp - silent_since > 0.9e6
    assert wait(pilot, lambda: autopilot.mode == Mode.OFFBOARD, meanwhile=autopilot.send_stop)

    # A mode that someone asked for stays, whatever we send.
    autopilot.request_mode(Mode.HOLD)
    with pytest.raises(TakenOverError):
        flight.hold(pilot, hover, 5)
    assert not wait(pilot, lambda: autopilot.mode == Mode.OFFBOARD, 1, meanwhile=autopilot.send_stop)
