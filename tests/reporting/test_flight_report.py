"""Reports of flight logs, from a flight on a clock that the test turns."""

import shutil
from copy import copy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from selenium.webdriver import ActionChains, Keys

from desk import Desk
from helpers import world_of
from quadtool.reporting import scenery
from quadtool.reporting.flight import report_flight
from quadtool.reporting.thinning import BUCKETS, peaks, sampled
from quadtool_bridge.errors import InputError
from quadtool_bridge.log.preamble import preamble_for
from quadtool_bridge.log.recorder import Recorder
from quadtool_bridge.runtime.clock import PERIOD
from quadtool_sim.world.shapes import BOX, CYLINDER, make_shapes
from reporting.pages import HOSTILE, content, pixels_of, returns_of, texts

POST = make_shapes(CYLINDER, [[7, 0, -3]], [0.6, 0.6, 6])
WORLD = world_of(POST, start=(0, 0, -3), goal=(26, 0, -3), low=(-10, -10, -6))


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """It passes a post, misses some scans at 1 s, and loses its sensor for good at 4 s."""
    log = tmp_path_factory.mktemp("logs") / "flight.mcap"
    with pytest.MonkeyPatch.context() as monkeypatch:
        desk = Desk(monkeypatch, WORLD)
        recorder, step = Recorder(log, preamble_for(desk.orders, 1.0)), desk.loop.step
        readers = [copy(box) for box in (desk.mail.scans, desk.mail.ticks, desk.mail.events)]

        def step_and_write(missed):
            step(missed)
            if len(desk.path) % 15 == 0:
                recorder.write(*(reader.drain() for reader in readers))

        desk.loop.step = step_and_write
        desk.engage()
        began, first = desk.now, len(desk.path) - 1
        for seconds, sees in (1, True), (0.2, False), (2.8, True), (4, False):
            desk.sees = lambda points, sees=sees: points if sees else None
            desk.run(seconds)
        recorder.finish()
    positions = np.array(desk.path[first:])
    return SimpleNamespace(log=log, began=began, truth=(PERIOD * np.arange(len(positions)), positions))


def told(flown, folder, world=WORLD, **more):
    report_flight(flown.log, folder / "told.html", world, flown.truth, flown.began, **more)
    return content(folder / "told.html").flights[0]


def test_the_worst_event_comes_first_with_its_cause(flown, tmp_path):
    flight = told(flown, tmp_path)
    graded = [(event.level, event.text) for event in flight.events]
    assert flight.verdict == flight.events[0] and flight.verdict.time == approx(5, abs=0.1)
    assert graded[:3] == [
        ("failure", "stopping: the sensor is lost"),
        *[("warning", "braking: a scan is missing or unsound")] * 2,
    ]
    assert {level for level, _ in graded[3:]} == {"note"}
    states = ["ready", *["flying", "braking"] * 2, "stopping", "handing over", "silent", "ready"]
    assert [spell.name for spell in flight.states] == states


def test_scans_lie_on_the_obstacle_and_end_when_the_sensor_does(flown, tmp_path):
    flight = told(flown, tmp_path)
    points = returns_of(flight)
    raised = points[points[:, 2] < -0.5]
    assert len(raised) > 1000 and np.median(np.hypot(raised[:, 0] - 7, raised[:, 1])) == approx(0.3, abs=0.06)
    assert flight.scans.sweeps["until"].max() == approx(4.2, abs=0.15)


def test_the_charts_hold_what_was_flown(flown, tmp_path):
    flight, (times, positions) = told(flown, tmp_path), flown.truth
    charts = {chart.title.split(",")[0]: [line.points for line in chart.series] for chart in flight.charts}
    true, sensed = charts["Clearance"]
    least = np.hypot(positions[:, 0] - 7, positions[:, 1]).min() - 0.3 - 0.38
    assert true["y"].min() == approx(least, abs=1e-3) and np.nanmin(sensed["y"]) == approx(least, abs=0.3)
    (throttle,) = charts["Commanded throttle"]
    sent = throttle["x"][np.isfinite(throttle["y"])]
    assert (sent.min(), sent.max()) == approx((-0.1, 5), abs=0.12)
    speed = np.linalg.norm(np.gradient(positions, times, axis=0), axis=1)
    assert charts["Speed"][0]["y"].max() == approx(speed.max(), abs=0.15)
    assert flight.timing.series[0].points["y"].sum() == approx(5.1 / PERIOD, abs=15)


def test_a_collision_is_found_by_the_truth_among_more_obstacles_than_are_drawn(flown, tmp_path, monkeypatch):
    monkeypatch.setattr(scenery, "MOST_SHAPES", 2)
    far = make_shapes(BOX, [[north, 19, -1] for north in range(9)], [1, 1, 1])
    unseen = make_shapes(BOX, [[10.1, 0, -3]], [0.2, 20, 6])
    flight = told(flown, tmp_path, replace(WORLD, shapes=np.concatenate([far, unseen, POST])))
    assert flight.verdict.text == "collision: hit an unmapped box"
    assert np.interp(flight.verdict.time, flown.truth[0], flown.truth[1][:, 0]) == approx(10 - 0.38, abs=0.05)
    assert flight.scenery.shapes["x"][flight.scenery.struck] == approx(10.1) and flight.scenery.left_out == 9


def test_the_summary_of_sitl_heads_the_page(flown, tmp_path):
    verdict = told(flown, tmp_path, summary={"autopilot": "px4", "outcome": "aborted", "cause": "PX4 died"}).verdict
    assert (verdict.level, verdict.text) == ("failure", "aborted: PX4 died")


def test_the_replay_follows_the_slider_the_events_and_the_charts(flown, tmp_path, opened):
    told(flown, tmp_path)
    browser = opened(tmp_path / "told.html")

    def time_shown():
        return float(texts(browser, ".readout b")[0].split()[0].replace("−", "-"))

    assert "the sensor is lost" in texts(browser, ".readout")[0] and pixels_of(browser, "scan") == 0
    browser.find_element("css selector", "tr.warning").click()
    assert time_shown() == approx(1.1, abs=0.1) and "braking" in texts(browser, ".readout")[0]
    before, slider = time_shown(), browser.find_element("css selector", "input[type=range]")
    slider.send_keys(Keys.LEFT * 5)
    assert time_shown() == approx(before - 0.5, abs=0.011)
    assert all(pixels_of(browser, layer) > 5 for layer in ("scan", "path", "target"))
    browser.find_element("xpath", "//label[.='scan']").click()
    assert pixels_of(browser, "scan") == 0
    low, high = (float(slider.get_attribute(end)) for end in ("min", "max"))
    ActionChains(browser).click(slider).perform()
    assert time_shown() == approx((low + high) / 2, abs=0.05)
    slider.send_keys(Keys.HOME)
    ActionChains(browser).click(browser.find_element("css selector", ".strips .nsewdrag")).perform()
    assert time_shown() == approx((low + high) / 2, abs=0.05)
    assert len(browser.find_elements("css selector", ".scatterlayer .trace")) == 12 + 3  # and the timing histogram's


def test_a_log_that_was_cut_short_shows_what_the_sensor_saw_under_its_own_name(flown, quadtool, opened):
    data, cut = flown.log.read_bytes(), Path(f"{HOSTILE.replace('/', '')}.MCAP")
    cut.write_bytes(data[: int(0.7 * len(data))])
    page = Path(quadtool("report", cut).summary["report"])
    (flight,), browser = content(page).flights, opened(page)
    assert texts(browser, "h1") == [cut.name] and browser.title.startswith(cut.name)
    assert texts(browser, ".verdict b")[0].startswith("the log is cut short, with the runtime in control")
    assert np.median(flight.scenery.seen["x"]) == approx(6.8, abs=0.3) and pixels_of(browser, "path") > 50


def test_no_file_is_replaced(flown, quadtool):
    shutil.copy(flown.log, "a.mcap")
    assert [quadtool("report", "a.mcap").summary["report"] for _ in range(2)] == ["a.html", "a-2.html"]
    refused = quadtool("report", "a.mcap", "--out", "a.mcap")
    assert refused.code == 2 and Path("a.mcap").read_bytes() == flown.log.read_bytes()


@given(share=st.floats(0, 1), junk=st.binary(max_size=8))
def test_a_damaged_log_gives_a_page_or_a_message(flown, tmp_path_factory, share, junk):
    data, folder = flown.log.read_bytes()[:900_000], tmp_path_factory.getbasetemp()
    at = int(share * len(data))
    (log := folder / "damaged.mcap").write_bytes(data[:at] + junk + data[at + len(junk) :])
    try:
        report_flight(log, folder / "damaged.html")
    except InputError as error:
        assert str(log) in str(error)
    else:
        assert "cut short" in content(folder / "damaged.html").flights[0].verdict.text


def test_thinning_keeps_peaks_gaps_and_the_seconds_before_a_failure():
    times, values = PERIOD * np.arange(90_000), np.zeros(90_000)
    values[[12_345, 54_321]], values[70_001:70_004] = (9, -9), np.nan
    kept = peaks(times, values, [300.0])
    assert {12_345, 54_321, 70_000, 70_001, 70_004, *range(44_500, 45_100)} <= set(kept) and len(kept) < 3 * BUCKETS
    shown = sampled(times, [300.0], 2000)
    assert {0, 89_999, *range(44_500, 45_100)} <= set(shown) and len(shown) <= 2000
