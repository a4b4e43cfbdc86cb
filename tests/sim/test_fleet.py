"""The rate loop, the delays, the estimate and the randomisation."""

import numpy as np
import pytest
from pytest import approx

from helpers import airframe
from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, blocks, columns, get
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim import cores
from quadtool_sim.airframe import MAX_DELAY
from quadtool_sim.vehicle.conditions import Conditions, randomised
from quadtool_sim.vehicle.fleet import PHYSICS_HZ, Fleet

NOMINAL = Conditions()


def aloft(frame, count=1, conditions=NOMINAL, **state):
    fleet = Fleet(frame, count)
    fleet.reset(np.arange(count), conditions, (0, 0, -100), **state)
    return fleet


def command(count, rates=(0, 0, 0), thrust=GRAVITY):
    commands = blocks(COMMAND, count)
    commands["rates"], commands["thrust"] = np.array(rates)[:, None], thrust
    return commands


def rate_response(fleet, axis, seconds):
    rates = [0.0]
    for _ in range(round(seconds * CONTROL_HZ)):
        fleet.tick(command(1, np.eye(3)[axis]))
        rates.append(fleet.truth["rates"][0, axis, 0])
    return np.array(rates)


def rise_time(rates, share):
    after = np.argmax(rates >= share)
    return np.interp(share, rates[after - 1 : after + 1], [after - 1, after]) / CONTROL_HZ


# Measured on PX4 v1.16.0 with SIH, from the moment of sending a 1 rad/s step: 63 % and 90 % times, and the peak.
@pytest.mark.parametrize(
    "axis, to_63, to_90, peak", [(0, 0.092, 0.136, 1.09), (1, 0.092, 0.136, 1.09), (2, 0.432, 0.88, None)]
)
def test_rate_steps_rise_as_on_real_px4(axis, to_63, to_90, peak):
    rates = rate_response(aloft(airframe("px4-sih")), axis, 1.5)
    assert [rise_time(rates, 0.63), rise_time(rates, 0.9)] == approx([to_63, to_90], rel=0.15)
    assert peak is None or rates.max() == approx(peak, abs=0.03)


def test_a_command_delay_shifts_the_response_by_as_much():
    prompt, late = (rate_response(aloft(airframe(), conditions=Conditions(delay=d)), 0, 0.3) for d in (0.0, 0.04))
    assert not late[:7].any()
    assert late[6:] == approx(prompt[:-6], abs=1e-5)


@pytest.mark.parametrize("hz", [150, 100, 80, 31])
def test_each_vehicle_gets_the_command_that_its_own_delay_makes_due(hz):
    steps = np.random.default_rng(0).integers(round(MAX_DELAY * PHYSICS_HZ) + 1, size=70)
    fleet = Fleet(airframe(), len(steps), hz=hz)
    fleet.reset(np.arange(len(steps)), Conditions(delay=steps / PHYSICS_HZ), (0, 0, -100))
    for tick in range(50):
        fleet.tick(command(len(steps), (0, 0, (tick + 1) / 64)))
        last_step = -(-(tick + 1) * PHYSICS_HZ // hz) - 1
        due = np.maximum((last_step - steps) * hz // PHYSICS_HZ + 1, 0)
        assert (64 * get(fleet.vehicles["loop"]["setpoint"], len(steps))[:, 2] == due).all()


def test_the_mixer_gives_up_thrust_for_roll_but_never_adds_any():
    full, idle = aloft(airframe()), aloft(airframe())
    full.tick(command(1, (3, 0, 0), thrust=100), 4)
    idle.tick(command(1, (3, 0, 0), thrust=0), 4)
    right, left = full.vehicles["body"]["throttles"][0, :2, 0]
    assert left == approx(1) and right < 0.7
    assert idle.vehicles["body"]["throttles"][0, :, 0] == approx(0, abs=1e-6)


def test_the_estimate_comes_at_100_hz_and_at_least_15_ms_late():
    fleet, ages, seen = aloft(airframe(drag={"rotor": 0, "quadratic": 0}), velocity=(1, 0, 0)), [], set()
    fleet.tick(command(1), 15)
    for _ in range(CONTROL_HZ):
        fleet.tick(command(1))
        seen.add(estimate := float(fleet.estimate["position"][0, 0, 0]))
        ages.append(fleet.truth["position"][0, 0, 0] - estimate)
    assert len(seen) == approx(100, abs=1)
    assert 0.015 <= min(ages) <= max(ages) <= 0.025


def test_the_estimate_has_the_standard_noise():
    fleet = aloft(airframe(), 4096, Conditions(noise=1.0))
    fleet.tick(command(4096), 10)
    spreads = get(columns(np.ascontiguousarray(fleet.estimate)), 4096).std(axis=0)
    assert spreads[:6] == approx([0.01] * 3 + [0.03] * 3, rel=0.05)
    assert spreads[7:] == approx([np.radians(0.3) / 2] * 3 + [0.02] * 3, rel=0.05)


def test_gusts_have_the_strength_asked_for():
    fleet = aloft(airframe(), 2048, Conditions(gust=1.5))
    fleet.tick(command(2048), 8 * CONTROL_HZ)
    assert get(fleet.vehicles["body"]["gust"], 2048).std(axis=0) == approx(1.5, rel=0.06)


def test_randomised_vehicles_span_their_ranges_and_can_all_fly():
    frame = airframe()
    drawn = randomised(np.random.default_rng(0), 5000, frame)
    assert [drawn.mass.min(), drawn.mass.max(), drawn.delay.min(), drawn.delay.max()] == approx(
        [0.75, 1.25, 0.005, 0.04], rel=0.01
    )
    heavy = airframe(mass=2.6)
    assert (heavy.thrust_to_weight / randomised(np.random.default_rng(0), 5000, heavy).mass).min() > 1.22


def test_a_flight_does_not_depend_on_the_number_of_cores(monkeypatch):
    results = []
    for count in 1, 3:
        monkeypatch.setattr(cores, "CORES", count)
        fleet = aloft(airframe(), 500, randomised(np.random.default_rng(1), 500, airframe()))
        fleet.tick(command(500, (0.5, 0, 0.2)), 100)
        results.append(fleet.vehicles.tobytes())
    assert results[0] == results[1]
