"""`preflight` and `fly`, as on a vehicle: the stand-in or PX4 behind a relay, and a simulated pilot."""

import math
import signal
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from helpers import SHIPPED, sortie_in, world_of
from plans import CAMERA, LAND, RETURN, order, place, upload, visit, write_plan
from quadtool.sitl.session import prepared_field
from quadtool_bridge.autonomy.occupancy import SURVEYED, OccupancyMap
from quadtool_bridge.autonomy.sensor import Mount
from quadtool_bridge.link import conversation
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.transport import Transport
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.map_file import load_map, save_map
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
            field.pilot.wait(lambda: field.pilot.autopilot.armable or field.wiring.odometry, 30)
            odometry = ("--position", "external", "--odometry", url) if (url := field.wiring.odometry) else ()
            stack.enter_context(attended(field.pilot, script))
            return "--connect", field.wiring.autopilot, "--sensor", field.wiring.sensor, *odometry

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
    flown = quadtool("fly", SHIPPED, *options, "--goal", 5, 2, -2.5, "--save-map", "m.npz")
    assert (flown.code, flown.summary["engagements"], flown.summary["arrived"]) == (0, 1, True)
    assert seen == {"armed by itself": False, "place": approx([5, 2, -2.5], abs=0.3)}
    origin = load_map(Path("m.npz")).origin
    assert (origin.frame, origin.place[:2]) == (None, approx(place(0, 0), abs=1e-5))
    replayed = quadtool("replay", flown.summary["log"]).summary
    assert (replayed["plan_error"], replayed["command_error"], replayed["whole"]) == (0, 0, True)


class GroundStation:
    """Gathers the status text: on PX4 where a ground station listens, and on the stand-in as it is sent."""

    def __init__(self, pilot, on_px4):
        self.texts, self._mav = [], mavlink.MAVLink(None)
        if on_px4:
            self._link = Transport.open("udpin:127.0.0.1:14550", 255, 190)
            pilot.chores.append(self._listen)
        else:
            pass_up = pilot.relay._pass_up
            pilot.relay._pass_up = lambda data: (self._note(self._mav.decode(bytearray(data))), pass_up(data))

    def has_heard(self, text):
        return any(text in heard for heard in self.texts)

    def _listen(self):
        for message in self._link.receive():
            self._link.keep_sender()
            self._note(message)
        self._link.mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)

    def _note(self, m):
        if m.get_type() == "STATUSTEXT" and (m.get_srcSystem(), m.get_srcComponent()) == (1, 191):
            self.texts += [""] * (m.chunk_seq == 0)
            self.texts[-1] += m.text


def test_the_pilot_is_told_why_px4s_mission_is_refused(quadtool, vehicle):
    stations = []
    refused = quadtool(
        "fly", SHIPPED, *vehicle(lambda pilot: stations.append(GroundStation(pilot, False))), "--px4-mission"
    )
    threading.Event().wait(0.5)
    assert refused.code == 2 and stations[0].has_heard("PX4 holds no mission: upload one from the ground station")


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
def test_the_pilot_uploads_a_mission_sees_it_flown_and_resumes_it(quadtool, vehicle, request, autopilot):
    seen, path, uploaded = {}, [], threading.Event()

    def script(pilot):
        station = seen["station"] = GroundStation(pilot, autopilot == "px4")
        upload(pilot, 0, visit(0, -5, 2))
        uploaded.set()
        pilot.wait(lambda: station.has_heard("Preflight passed"), 120)
        square = [order(5001, 4, 0, 0, 0, *place(*at), 0, frame=0) for at in ((-9, -9), (-9, 9), (9, 9), (9, -9))]
        upload(pilot, 1, *square, order(5004, 1, 0, 0, 0, *place(3, 2.5), 0, frame=0))
        upload(pilot, 0, visit(0, 2, 2), visit(6, 3, 2), order(RETURN))
        pilot.wait(lambda: sum("Preflight passed" in text for text in station.texts) > 1, 120)
        pilot.wait(lambda: False, 5)
        ground = hand_over(pilot, seen)
        pilot.chores.append(lambda: path.append(np.subtract(pilot.autopilot.estimate.state[:3], ground)))
        pilot.wait(lambda: station.has_heard("heading for item 2"), 30)
        pilot.select(Mode.POSITION)
        pilot.wait(lambda: False, 1)
        station.texts.clear()
        pilot.wait(lambda: station.has_heard("steady: control"), 30)
        pilot.select(Mode.OFFBOARD)
        pilot.wait(pilot.is_on_ground, 60)
        pilot.land()

    options = vehicle(script, px4=request.getfixturevalue("px4") if autopilot == "px4" else None)
    assert uploaded.wait(30)
    flown = quadtool("fly", SHIPPED, *options, "--px4-mission")
    assert (flown.code, flown.summary["arrived"], flown.summary["engagements"]) == (0, True, 2)
    legs = [text.removeprefix("quadtool: heading for ") for text in seen["station"].texts if "heading for" in text]
    assert legs == ["item 2", "item 3", "the ground"] and path[-1] == approx([0, 0, 0], abs=0.4)
    assert min(math.dist(at[:2], (3, 2.5)) for at in path) > 1.3 and min(math.dist(at, (6, 3, -2)) for at in path) < 0.4


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
def test_fly_maps_a_place_by_odometry_and_takes_that_map_again(quadtool, vehicle, request, autopilot):
    def script(pilot):
        hand_over(pilot, {})
        pilot.wait(lambda: False, 8)
        pilot.land()

    px4 = request.getfixturevalue("px4") if autopilot == "px4" else None
    offset = replace(WALLED_YARD, start=np.array([-2, 0.5, -2.0]))
    options = SHIPPED, *vehicle(script, world=offset, px4=px4, external=True)
    flown = quadtool("fly", *options, "--goal", 2, 0, -2, "--control", "px4", "--save-map", "m.npz")
    assert (blocking(flown), flown.code, flown.summary["arrived"], flown.summary["map"]) == ([], 0, True, "m.npz")
    saved = load_map(Path("m.npz"))
    assert (saved.origin.frame, saved.origin.place) == ("simulation", approx([-2, 0.5, 0], abs=0.1))
    assert blocking(quadtool("preflight", *options, "--map", "m.npz", "--seconds", 1)) == []
    (finding,) = blocking(quadtool("preflight", *options, "--map", "m.npz", "--take-off", -1.5, 0, 0, "--seconds", 1))
    assert "does not fit this place" in finding["problem"]


def test_the_odometry_is_forwarded_after_a_signal_until_the_vehicle_is_disarmed(quadtool, vehicle):
    seen = {}

    def script(pilot):
        hand_over(pilot, {})
        pilot.wait(lambda: False, 1)
        signal.raise_signal(signal.SIGTERM)
        pilot.wait(lambda: False, 8)  # longer than PX4 keeps a position without it
        seen["mode"] = pilot.autopilot.mode
        pilot.land()

    flown = quadtool("fly", SHIPPED, *vehicle(script, external=True))
    assert (flown.summary["cause"], seen) == ("the runtime was told to stop", {"mode": Mode.POSITION})
