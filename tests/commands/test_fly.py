"""`preflight` and `fly`, as on a vehicle: the stand-in or PX4 behind a relay, and a simulated pilot."""

import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from helpers import SHIPPED, sortie_in, world_of
from plans import CAMERA, LAND, order, visit, write_plan
from quadtool.sitl.session import prepared_field
from quadtool_bridge.autonomy.occupancy import SURVEYED, OccupancyMap
from quadtool_bridge.autonomy.sensor import Mount
from quadtool_bridge.link import conversation
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.map_file import save_map
from quadtool_bridge.preflight import checks, link
from quadtool_bridge.runtime import loop
from quadtool_sim.world.shapes import BOX, make_shapes

YARD = world_of(start=(0, 0, -2), low=(-10, -10, -6))
WALLED_YARD = replace(YARD, shapes=make_shapes(BOX, [(3, 0, -3.5)], (0.4, 1, 3.5)))


@pytest.fixture(autouse=True)
def busy_computer_passes(monkeypatch):
    """The tests' computer may be busy. The verdicts on timing have tests of their own."""
    for module, name, value in (checks, "MOST_MISSED", 0.3), (checks, "LEAST_PLANS", 0.4), (checks, "MOST_LATE", 0.4):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(link, "LEAST_RATE", 60)
    for name in "LONGEST_GAP", "LONGEST_TRIP", "WORST_TRIP":
        monkeypatch.setattr(link, name, 1)


@pytest.fixture
def vehicle(tmp_path):
    """Gives the options that reach a parked vehicle, whose pilot follows a script in a thread."""
    with ExitStack() as stack:

        def park(script=lambda pilot: None, parameters=None, mount=None, world=YARD, **more):
            sortie = sortie_in(world, tmp_path, **more)
            if mount:
                manifest = sortie.orders.bundle.manifest
                askew = manifest.model_copy(update={"sensor": manifest.sensor.model_copy(update={"mount": mount})})
                sortie = replace(
                    sortie, orders=replace(sortie.orders, bundle=replace(sortie.orders.bundle, manifest=askew))
                )
            field = stack.enter_context(prepared_field(sortie))
            conversation.write_parameters(field.pilot.autopilot, parameters or {})
            field.pilot.wait(lambda: field.pilot.autopilot.armable, 30)
            stack.enter_context(attended(field.pilot, script))
            return "--connect", field.wiring.autopilot, "--sensor", field.wiring.sensor

        yield park


@contextmanager
def attended(pilot, script):
    over = threading.Event()
    (thread := threading.Thread(target=lambda: (script(pilot), pilot.wait(over.is_set, 600)), daemon=True)).start()
    yield
    over.set()
    thread.join()


def blocking(report):
    return [finding for finding in report.summary["findings"] if finding["blocks"]]


@pytest.mark.parametrize("way", ["udp", "serial", "px4"])
def test_a_sound_vehicle_passes(quadtool, vehicle, request, way):
    options = {"serial": {"baud": 921600}, "px4": {"px4": way == "px4" and request.getfixturevalue("px4")}}.get(way, {})
    report = quadtool("preflight", SHIPPED, *vehicle(**options), "--seconds", 2)
    assert (report.code, blocking(report), report.summary["px4_version"]) == (0, [], "1.16")
    assert min(report.summary[key] for key in ("estimate_hz", "round_trip_ms", "control_hz", "planner_hz")) > 0
    assert not any(Path("logs").iterdir())


def test_parameters_are_written_only_when_asked_for(quadtool, vehicle):
    options = SHIPPED, *vehicle(parameters={"COM_OF_LOSS_T": 1, "NAV_RCL_ACT": 2, "RC_MAP_KILL_SW": 0})
    for command in "preflight", "fly":
        refused = quadtool(command, *options, *["--seconds", 1] * (command == "preflight"))
        assert refused.code == 1
        assert {f["parameter"] for f in blocking(refused)} == {"COM_OF_LOSS_T", "NAV_RCL_ACT", "RC_MAP_KILL_SW"}
    mended = quadtool("preflight", *options, "--seconds", 1, "--write")
    assert mended.summary["written"] == {"COM_OF_LOSS_T": [1, 0.2], "NAV_RCL_ACT": [2, 1]}
    assert [finding["parameter"] for finding in blocking(mended)] == ["RC_MAP_KILL_SW"]


def test_a_sensor_that_is_mounted_askew_fails(quadtool, vehicle):
    (finding,) = blocking(quadtool("preflight", SHIPPED, *vehicle(mount=Mount(pitch=-10)), "--seconds", 1))
    assert "floor tilted" in finding["problem"] and finding["fix"]


def test_a_computer_that_misses_deadlines_fails(quadtool, vehicle, monkeypatch):
    step, pause = loop.ControlLoop.step, threading.Event().wait
    monkeypatch.setattr(loop.ControlLoop, "step", lambda *arguments: (step(*arguments), pause(0.008)))
    assert any(
        "deadlines were missed" in f["problem"]
        for f in blocking(quadtool("preflight", SHIPPED, *vehicle(), "--seconds", 1))
    )


def test_a_silent_sensor_fails(quadtool, vehicle, monkeypatch):
    monkeypatch.setattr(checks, "SENSOR_PATIENCE", 0.5)
    options = vehicle()
    report = quadtool(
        "preflight", SHIPPED, *options[:3], f"socket:127.0.0.2:{options[3].split(':')[1]}", "--seconds", 1
    )
    assert ["nothing comes from the sensor" in finding["problem"] for finding in blocking(report)] == [True]


def test_a_slow_serial_port_fails_before_it_is_opened(quadtool):
    report = quadtool("preflight", SHIPPED, "--connect", "serial:/no/such/port:57600", "--sensor", "socket:7000")
    assert report.code == 1 and "57600 baud cannot carry 150 Hz" in blocking(report)[0]["problem"]


def test_a_parameter_file_needs_no_vehicle(quadtool):
    Path("v.params").write_text("1\t1\tCOM_OF_LOSS_T\t0.5\t9\n")
    report = quadtool("preflight", "--params", "v.params")
    assert (report.code, report.summary["passed"]) == (1, False)
    assert {"COM_OF_LOSS_T", "COM_RC_OVERRIDE", "NAV_RCL_ACT"} <= {finding["parameter"] for finding in blocking(report)}


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--connect", "udpin:127.0.0.1:0", "--sensor", "socket:7000"], "name the bundle"),
        ([SHIPPED, "--sensor", "socket:7000"], "--connect is needed"),
        (
            [SHIPPED, "--connect", "udpin:127.0.0.1:0", "--sensor", "socket:7000", "--goal", 5, 0, 2],
            "altitude is negative",
        ),
        (
            [SHIPPED, "--connect", "udpin:127.0.0.1:0", "--sensor", "socket:7000", "--goal", 11, 0, -2],
            "outside the limits",
        ),
        ([SHIPPED, "--connect", "serial:/no/such/port:921600", "--sensor", "socket:7000"], "No such file"),
    ],
)
def test_fly_refuses_bad_input(quadtool, arguments, cause):
    refused = quadtool("fly", *arguments)
    assert refused.code == 2 and cause in refused.stderr


def hand_over(pilot, seen):
    """Returns where it took off."""
    heard, pass_up = [], pilot.relay._pass_up
    pilot.relay._pass_up = lambda data: (heard.append(data), pass_up(data))
    pilot.wait(lambda: len(heard) > 600, 120)
    seen["armed by itself"], ground = pilot.autopilot.armed, pilot.autopilot.estimate.state[:3]
    pilot.arm()
    pilot.take_off(2)
    pilot.wait(lambda: False, 5)
    pilot.select(Mode.OFFBOARD)
    return ground


def test_a_mission_past_the_limits_is_refused(quadtool, vehicle):
    refused = quadtool("fly", SHIPPED, *vehicle(), "--mission", write_plan(Path("m.plan"), visit(30, 0, 3)))
    assert refused.code == 2 and "30.0 m north" in refused.stderr and "--max-distance 10" in refused.stderr


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
def test_fly_flies_a_mission_around_a_prior_map_and_lands(quadtool, vehicle, request, autopilot):
    seen, path = {}, []

    def script(pilot):
        ground = hand_over(pilot, seen)
        pilot.wait(
            lambda: path.append(np.subtract(pilot.autopilot.estimate.state[:3], ground)) or pilot.is_on_ground(), 60
        )
        pilot.land()

    known = OccupancyMap.empty(np.array([100, -2, -7.0]), np.array([110, 2, 0.0]))
    known.cells[13:17, 5:15] = SURVEYED  # the wall, 3 m north of the take-off point
    save_map(Path("site.npz"), known)
    plan = write_plan(Path("m.plan"), visit(6, 0, 2), order(CAMERA, 5), visit(6, 2, 0, LAND), home=(47, 8, 0))
    options = vehicle(script, world=WALLED_YARD, px4=request.getfixturevalue("px4") if autopilot == "px4" else None)
    flown = quadtool("fly", SHIPPED, *options, "--mission", plan, "--map", "site.npz", "--take-off", 100, 0, 0)
    assert (flown.code, flown.summary["arrived"], flown.summary["cause"]) == (0, True, None)
    assert any("item 2 (DO_SET_CAM_TRIGG_DIST)" in finding["problem"] for finding in flown.summary["findings"])
    assert path[-1] == approx([6, 2, 0], abs=0.4) and min(abs(east) for north, east, _ in path if 2.6 < north < 3.4) > 1
    told = FlightLog(Path(flown.summary["log"])).orders.briefing.known
    wall = told.centre(np.argwhere(told.cells == SURVEYED))[:, :2]
    assert [*wall.min(0), *wall.max(0)] == approx([2.6, -1, 3.4, 1], abs=told.voxel)


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
def test_fly_takes_over_from_the_pilot_and_reaches_its_goal(quadtool, vehicle, request, autopilot):
    seen = {}

    def script(pilot):
        estimate, ground = pilot.autopilot.estimate, hand_over(pilot, seen)
        pilot.wait(lambda: False, 9)
        seen["place"] = [a - b for a, b in zip(estimate.state[:3], ground, strict=True)]
        pilot.land()

    options = vehicle(script, px4=request.getfixturevalue("px4") if autopilot == "px4" else None)
    flown = quadtool("fly", SHIPPED, *options, "--goal", 5, 2, -2.5)
    assert (flown.code, flown.summary["engagements"], flown.summary["arrived"]) == (0, 1, True)
    assert seen == {"armed by itself": False, "place": approx([5, 2, -2.5], abs=0.3)}
    replayed = quadtool("replay", flown.summary["log"]).summary
    assert (replayed["plan_error"], replayed["command_error"], replayed["whole"]) == (0, 0, True)
