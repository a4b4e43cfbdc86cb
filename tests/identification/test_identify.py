"""`quadtool identify`, on flights of a vehicle whose figures are known."""

import lzma
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from helpers import airframe
from px4_logs import FIELDS, fly, still, ulog
from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, blocks, only_lane
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import GRAVITY, F
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import Fleet

TRUE = airframe(
    mass=1.4,
    inertia=(0.017, 0.024, 0.033),
    rotors={"arm": 0.22, "max_thrust": 8.0, "curve": 0.6, "lag_up": 0.03, "lag_down": 0.045, "momentum": 0},
    drag={"rotor": 0.5, "linear": 0.1, "quadratic": 0.01},
)
MEASURED = "--mass", 1.4, "--wheelbase", 0.44
NEVER_TOLD = ["radius", "link_delay"]
RESPONSES = {"roll_response", "pitch_response", "yaw_response"}


@cache
def good_flight():
    return fly(TRUE, wind=(2, -1, 0), turbulence=0.5)


@pytest.fixture
def identify(quadtool):
    def run(log, *options, name="flight.ulg"):
        Path(name).write_bytes(log)
        return quadtool("identify", name, "--out", "found.toml", *options)

    return run


def rise_times(vehicle):
    """By flying a step, and not as `identify` finds them."""
    times = []
    for axis in range(3):
        fleet, command = Fleet(vehicle, 1), blocks(COMMAND, 1)
        fleet.reset(np.arange(1), Conditions(delay=0.0), (0, 0, -50))
        only_lane(command)[[axis, 3]] = 1, GRAVITY
        rates = [0.0]
        while rates[-1] < 0.632:
            fleet.tick(command)
            rates.append(only_lane(fleet.truth)[10 + axis])
        times.append(np.interp(0.632, rates, np.arange(len(rates)) / CONTROL_HZ))
    return times


def test_a_good_flight_gives_the_vehicle_back(identify):
    code, summary, _ = identify(ulog(good_flight()), *MEASURED)
    found = load_airframe("found.toml")
    assert code == 0
    assert summary["unidentified"] == [*NEVER_TOLD, "voltage_dependence"]
    assert summary["hover_thrust"] == pytest.approx(Fleet(TRUE, 1).hover_throttle, rel=0.005)
    assert summary["rate_rise_time"] == pytest.approx(rise_times(TRUE), rel=0.05)
    assert all(0 < delay < rise for delay, rise in zip(summary["rate_delay"], summary["rate_rise_time"], strict=True))
    assert found.rotors.curve == pytest.approx(0.6, abs=0.05)
    assert found.thrust_to_weight == pytest.approx(TRUE.thrust_to_weight, rel=0.03)
    assert (found.rotors.lag_up, found.rotors.lag_down) == pytest.approx((0.03, 0.045), rel=0.12)
    assert found.inertia[:2] == pytest.approx(TRUE.inertia[:2], rel=0.06)
    assert found.hover_drag == pytest.approx(TRUE.hover_drag, rel=0.1)
    assert min(score["explained"] for score in summary["validation"].values()) > 0.9
    assert Path(summary["plot"]).read_bytes().startswith(b"\x89PNG")


def test_with_no_mass_it_says_so_and_flies_the_same(identify):
    code, summary, text = identify(lzma.compress(ulog(good_flight()), preset=0), name="FLIGHT.ULG.XZ")
    found = load_airframe("found.toml")
    assert code == 0
    assert summary["unidentified"][:2] == ["mass", "wheelbase"]
    assert "give --mass" in text
    assert "give --mass" in Path("found.toml").read_text()
    assert rise_times(found) == pytest.approx(rise_times(TRUE), rel=0.06)
    assert found.thrust_to_weight == pytest.approx(TRUE.thrust_to_weight, rel=0.03)


def test_what_is_held_out_does_not_reach_the_fit(tmp_path):
    from quadtool.identification.assumptions import assume
    from quadtool.identification.findings import find
    from quadtool.identification.fit import held_out
    from quadtool.identification.flight import flight_of
    from quadtool.identification.ulog import read_log
    from quadtool.importing.typical import Measured

    (tmp_path / "flight.ulg").write_bytes(ulog(good_flight()))
    flight = flight_of(read_log(tmp_path / "flight.ulg"))
    clean = find(flight, assume(flight, Measured(), None))
    assert 0.25 < held_out(flight).mean() < 0.42
    flight.measured[held_out(flight), 5] -= 0.6
    spoilt = find(flight, assume(flight, Measured(), None))
    assert spoilt.values["hover"] == pytest.approx(clean.values["hover"], rel=1e-4)
    assert clean.validation["down"]["rms_error"] < 0.15 < 0.5 < spoilt.validation["down"]["rms_error"]


def test_gusts_alone_tell_only_the_hover(identify):
    """Here the setpoints only answer the gusts, and a plain fit finds the attitude loop in place of the rate loop."""
    _, summary, _ = identify(ulog(fly(TRUE, still, seconds=30, turbulence=3)), *MEASURED)
    assert summary["hover_thrust"] == pytest.approx(Fleet(TRUE, 1).hover_throttle, rel=0.01)
    assert summary["rate_rise_time"] == [None] * 3
    assert RESPONSES | {"motor_lag", "thrust_curve", "drag"} <= set(summary["unidentified"])
    assert summary["motor_lag"] is summary["drag"] is summary["thrust_curve"] is None

    found = load_airframe("found.toml")
    for key, ratio in ("motor_lag", TRUE.motor_lag / found.motor_lag), ("inertia", TRUE.rate_lag / found.rate_lag):
        low, high = getattr(found.randomisation, key)
        assert low < min(ratio, 0.7)
        assert ratio < high


def test_an_airframe_stands_in_for_what_is_not_told(identify):
    _, _, text = identify(ulog(fly(TRUE, still, seconds=15)), "--airframe", "kppo", "--mass", 1.4)
    found, given = load_airframe("found.toml"), load_airframe("kppo")
    assert "taken from kppo" in text
    assert (found.mass, found.radius) == (1.4, given.radius)
    assert (found.motor_lag, found.rotors.curve) == pytest.approx((given.motor_lag, given.rotors.curve))
    assert found.rate_loop.p == TRUE.rate_loop.p


def test_slow_setpoints_do_not_tell_the_motors_lag(identify):
    topics = good_flight() | {"vehicle_rates_setpoint": good_flight()["vehicle_rates_setpoint"][::15]}
    _, summary, _ = identify(ulog(topics))
    assert "only 10 Hz" in summary["reasons"]["motor_lag"]
    assert summary["hover_thrust"] == pytest.approx(Fleet(TRUE, 1).hover_throttle, rel=0.02)


@pytest.mark.parametrize("follows", [True, False])
def test_thrust_that_follows_the_voltage_is_told_from_thrust_that_does_not(identify, follows):
    battery = {"sag": 0.08, "fade": 0.12, "endurance": 40}
    if follows:
        topics = fly(TRUE.model_copy(update={"battery": airframe(battery=battery).battery}))
    else:
        times = good_flight()["battery_status"][:, 0]
        topics = good_flight() | {"battery_status": np.column_stack([times, 16.8 - times / 40, 1 - times / 100])}
    _, summary, _ = identify(ulog(topics))
    found = load_airframe("found.toml").battery
    assert summary["voltage_dependence"] == pytest.approx(float(follows), abs=0.15)
    assert (found.sag, found.fade) == pytest.approx((0.08 * follows, 0.12 * follows), abs=0.025)


def test_the_gains_that_flew_longest_are_taken(identify):
    log = ulog(good_flight(), {"MC_ROLLRATE_P": 0.05}, [(3, "MC_ROLLRATE_P", 0.15), (55, "MC_ROLLRATE_K", 2.0)])
    _, summary, _ = identify(log)
    assert load_airframe("found.toml").rate_loop.p[0] == 0.15
    assert summary["seconds_used"] == pytest.approx(52, abs=0.3)


def test_the_curve_that_px4_undoes_is_put_back(identify):
    _, summary, _ = identify(ulog(good_flight(), {"THR_MDL_FAC": 0.3}))
    found = load_airframe("found.toml")
    assert found.rotors.curve == pytest.approx(0.9, abs=0.05)
    as_flown = throttle_for(F(GRAVITY), F(found.max_thrust), F(found.rotors.curve - 0.3))
    assert as_flown == pytest.approx(summary["hover_thrust"], rel=0.005)
    assert rise_times(found) == pytest.approx(rise_times(TRUE), rel=0.06)


def test_an_old_log_with_a_biased_accelerometer_and_no_fix(identify):
    topics = {name: rows.copy() for name, rows in good_flight().items() if name != "battery_status"}
    topics["vehicle_rates_setpoint"] = topics["vehicle_rates_setpoint"][:, [0, 1, 2, 3, 6]] * [1, 1, 1, 1, -1]
    topics["sensor_combined"][:, 6] += 0.5
    topics["vehicle_local_position"][:, 5] = 0
    old = FIELDS | {"vehicle_rates_setpoint": "float roll;float pitch;float yaw;float thrust"}
    _, summary, _ = identify(ulog(topics, fields=old))
    assert "drag" in summary["unidentified"]
    assert summary["hover_thrust"] == pytest.approx(Fleet(TRUE, 1).hover_throttle, rel=0.02)


def test_damage_and_a_lost_end_change_little(identify):
    log, rng = bytearray(ulog(good_flight())), np.random.default_rng(0)
    for at in rng.integers(2000, len(log), 60):
        log[at] = rng.integers(256)
    code, summary, _ = identify(log[:-100_001])
    assert code == 0
    assert summary["hover_thrust"] == pytest.approx(Fleet(TRUE, 1).hover_throttle, rel=0.01)
    assert summary["rate_rise_time"] == pytest.approx(rise_times(TRUE), rel=0.1)


def without(topic):
    return ulog({name: rows for name, rows in good_flight().items() if name != topic})


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (lambda: b"", "not a PX4 log"),
        (lambda: b"time,roll\n0,1\n", "not a PX4 log"),
        (lambda: ulog(good_flight())[:200], "cut short"),
        (lambda: ulog(good_flight())[:100_000], "a fit needs 10 s"),
        (lambda: ulog(good_flight() | {"vehicle_land_detected": np.array([[0.0, 1]])}), "never leaves the ground"),
        (lambda: without("vehicle_rates_setpoint"), "has no vehicle_rates_setpoint"),
        (lambda: ulog(good_flight(), {"MAV_TYPE": 13}), "only quadrotors"),
        (lambda: ulog(good_flight(), {"MC_ROLLRATE_P": 0.0}), "MC_ROLLRATE_P is 0"),
    ],
)
def test_refusals_name_the_file_and_write_nothing(identify, log, cause):
    code, summary, _ = identify(log())
    assert code == 2
    assert summary["error"].startswith("flight.ulg: ")
    assert cause in summary["error"]
    assert [path.name for path in Path().iterdir()] == ["flight.ulg"]


@pytest.mark.parametrize("name", ["found.toml", "found.png"])
def test_nothing_is_overwritten(identify, name):
    Path(name).write_text("mine")
    assert identify(ulog(good_flight())).code == 2
    assert Path(name).read_text() == "mine"
