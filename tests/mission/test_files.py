import json
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from plans import (
    CAMERA,
    LAND,
    LOITER,
    PLANNED_HOME,
    RETURN,
    SEA_LEVEL,
    SPEED,
    TAKEOFF,
    circle,
    order,
    place,
    polygon,
    visit,
    write_list,
    write_plan,
)
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.zones import trespasses
from quadtool_bridge.errors import InputError
from quadtool_bridge.mission.files import read_mission
from quadtool_bridge.mission.placing import placed, require_fit

ITEMS = (
    visit(10, 0, 5, TAKEOFF),
    order(SPEED, 1, 2.5, -1),
    visit(10, 20, 495, hold=3, frame=SEA_LEVEL),
    order(CAMERA, 25),
    order(SPEED, 1, -2, -1),
    visit(-300, 400, 7, LOITER, hold=8),
    visit(0, 5, 50, LAND),
)


@pytest.mark.parametrize("write", [write_plan, write_list])
def test_both_formats_give_the_legs_that_px4_would_fly(tmp_path, write):
    mission = read_mission(write(tmp_path / "m", *ITEMS))
    legs = placed(mission, radius=0.3).legs
    expected = (0, 0, -5), (10, 0, -5), (10, 20, -7), (-300, 400, -7), (0, 5, -7), (0, 5, -1)
    assert [leg.goal for leg in legs] == [approx(goal, abs=0.03) for goal in expected]
    assert [(leg.item, leg.speed, leg.hold, leg.lands) for leg in legs] == [
        *[(1, None, 0, False)] * 2,
        *((3, 2.5, 3, False), (6, None, 8, False), (7, None, 0, False), (7, None, 0, True)),
    ]
    assert mission.skipped == ("item 4 (DO_SET_CAM_TRIGG_DIST)",)


def test_on_a_vehicle_places_are_absolute_and_only_sea_level_altitudes_are(tmp_path):
    mission = read_mission(
        write_plan(tmp_path / "m", visit(10, 0, 5), visit(10, 0, 495, frame=SEA_LEVEL), order(RETURN))
    )
    goals = placed(mission, (*place(4, 1), PLANNED_HOME[2] + 3)).goals
    assert goals[:3] == approx(np.array([[6, -1, -5], [6, -1, -4], [0, 0, -4]]), abs=0.01)


def test_a_survey_is_its_stored_waypoints(tmp_path):
    inner = {"Items": [visit(0, 5, 4), order(CAMERA, 3), visit(9, 5, 4)], "VisualTransectPoints": []}
    survey = {"type": "ComplexItem", "complexItemType": "survey", "TransectStyleComplexItem": inner}
    mission = read_mission(write_plan(tmp_path / "m", survey, visit(0, 0, 4)))
    assert [waypoint.item for waypoint in mission.waypoints] == [1, 3, 4]


@pytest.mark.parametrize(
    "item, cause",
    [
        (order(177, 1, 3), r"item 2 \(DO_JUMP\) is not supported"),
        (visit(5, 0, 5, command=18), "NAV_LOITER_TURNS"),
        (order(60000), "number 60000"),
        (visit(5, 0, 5, frame=10), "GLOBAL_TERRAIN_ALT"),
        (visit(5, 0, None), "altitude that is missing"),
        (order(16, 0, 0, 0, 0, 91, 8, 5, frame=3), "latitude 91"),
        (order(SPEED, 1, 0.1), "the least is 0.5"),
        (visit(5, 0, 5) | {"autoContinue": False}, "waits for the operator"),
        (visit(0, 0, 0, LAND), "item 3 .* comes after the landing"),
        ({"type": "ComplexItem", "complexItemType": "StructureScan"}, r"item 2 \(StructureScan\)"),
        ({"type": "ComplexItem", "complexItemType": "survey"}, "stores no waypoints"),
    ],
)
def test_what_would_change_the_route_is_refused_by_name(tmp_path, item, cause):
    with pytest.raises(InputError, match=f"m.plan: .*{cause}"):
        read_mission(write_plan(tmp_path / "m.plan", visit(0, 0, 5), item, visit(9, 0, 5)))


@pytest.mark.parametrize("write", [write_plan, write_list])
def test_a_file_as_people_save_it(tmp_path, write):
    clean = write(tmp_path / "m.txt", *ITEMS)
    text = clean.read_text().replace("\t3\t", "\t3.0\t").replace('"frame": 3', '"frame": 3.0').replace("\t", "  ")
    (saved := tmp_path / "m.TXT").write_bytes(("\ufeff\n" + text).replace("\n", " \r\n\r\n").encode())
    assert read_mission(saved) == read_mission(write(clean, *ITEMS))


@pytest.mark.parametrize(
    "old, new, cause",
    [("2.5", "2,5", "line 4: '2,5' is not a number"), ("\n3\t", "\n9\t", "line 5: item 9"), ("110", "120", "neither")],
)
def test_an_ambiguous_list_is_refused_with_its_line(tmp_path, old, new, cause):
    path = write_list(tmp_path / "m.waypoints", *ITEMS)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        read_mission(path)


def test_limits(tmp_path):
    with pytest.raises(InputError, match="limit of 10,000 items"):
        read_mission(write_list(tmp_path / "m", *[visit(1, 0, 5)] * 10_001))
    with pytest.raises(InputError, match="limit of 500 corners"):
        read_mission(write_plan(tmp_path / "m", visit(1, 0, 5), fences=[circle(9, 9, 1, False)] * 501))


NUMBERS = st.sampled_from([0, -1, -2, 3, 16, 20, 21, 22, 93, 178, 0.5, 1e308, -1e308]) | st.floats()


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 8), NUMBERS), max_size=4), st.booleans())
def test_any_numbers_give_finite_legs_or_a_refusal(tmp_path_factory, changes, as_list):
    items = json.loads(json.dumps(ITEMS))
    for item, column, value in changes:
        target, key = (items[item]["params"], column) if column < 7 else (items[item], ("command", "frame")[column - 7])
        target[key] = value
    with suppress(InputError):
        itinerary = placed(
            read_mission((write_list if as_list else write_plan)(tmp_path_factory.mktemp("m") / "m", *items))
        )
        assert np.isfinite(itinerary.goals).all() and all(0 <= leg.hold < math.inf for leg in itinerary.legs)


@given(st.integers(0, 2000), st.integers(0, 30), st.binary(max_size=6), st.booleans())
def test_damage_gives_a_mission_or_a_refusal(tmp_path_factory, at, cut, junk, as_list):
    path = (write_list if as_list else write_plan)(tmp_path_factory.mktemp("m") / "m", *ITEMS)
    data = path.read_bytes()
    path.write_bytes(data[: at % len(data)] + junk + data[at % len(data) + cut :])
    with suppress(InputError):
        assert read_mission(path).waypoints


ELL = polygon((-5, -5), (25, -5), (25, 25), (15, 25), (15, 5), (-5, 5), inclusion=True)


def test_a_place_must_be_in_every_inclusion_zone_and_in_no_exclusion_zone(tmp_path):
    fences = ELL, circle(10, 0, 2, False), circle(0, 0, 30, True)
    edges = placed(read_mission(write_plan(tmp_path / "m", visit(1, 0, 5), fences=fences))).edges()
    places = np.array([[0, 1], [10, 0.5], [5, 12], [20, 10], [24, 24]])
    assert trespasses(edges, places) == approx([-4, 1.5, 7, -5, math.hypot(24, 24) - 30], abs=0.01)


@pytest.mark.parametrize(
    "item, fence, cause",
    [
        (visit(5, 12, 5), ELL, "item 1 is where a fence forbids"),
        (visit(20, 0, 5), circle(0, 0, 3, False), "the take-off point is where"),
        (visit(20, 0, 100, frame=SEA_LEVEL), ELL, "388.0 m below the take-off point.*check its altitude's frame"),
        (visit(20, 0, 40), ELL, "40.0 m up: outside the yard"),
    ],
)
def test_a_mission_that_does_not_fit_is_refused(tmp_path, item, fence, cause):
    itinerary = placed(read_mission(write_plan(tmp_path / "m", item, fences=[fence])))
    start, low, high = np.array([[0, 0, -2.0], [-50, -50, -30], [50, 50, 0]])
    with pytest.raises(InputError, match=cause):
        require_fit("m", Errand(start, itinerary.goals[-1], low, high, itinerary), 0.38, "the yard")
