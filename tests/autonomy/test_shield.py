from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from helpers import SHIPPED, Bench, turned, world_of
from quadtool.evaluation import course
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.bundle import Bundle
from quadtool_sim.world.shapes import BOX, CYLINDER, make_shapes

WALL = make_shapes(BOX, [(12.1, 10, -3)], (0.2, 20, 6))


def approach(world, speed, north, east=10):
    """Fly north at a steady speed, up to a place. Returns the velocity passed on there, and why it was changed."""
    bench = Bench(world)
    bench.wanted = (speed, 0, 0)
    bench.look((north - 1.5 * speed, east, -2), bench.wanted, steps=15)
    bench.navigator.interventions.clear()
    passed = bench.look((north, east, -2), bench.wanted)[VELOCITY]
    return passed, "".join(change.cause for change in bench.navigator.interventions)


def test_a_safe_velocity_is_passed_on_untouched():
    passed, cause = approach(world_of(), 4, 10)
    assert passed.tolist() == [4, 0, 0] and not cause


@pytest.mark.parametrize("speed, cause", [(1, ""), (4, "obstacle")])
def test_the_distance_kept_from_a_wall_grows_with_speed(speed, cause):
    assert approach(world_of(WALL), speed, 9.3)[1] == cause


@pytest.mark.parametrize("speed, cause", [(1, ""), (4, "obstacle")])
def test_the_margin_to_the_side_grows_with_speed(speed, cause):
    post = make_shapes(CYLINDER, [(10 + 0.4 * speed, 10.87, -3)], (0.6, 0.6, 6))
    assert approach(world_of(post), speed, 10)[1] == cause


@pytest.mark.parametrize("pace, cause", [(0, ""), (2, "mover")])
def test_a_thing_that_is_closing_gets_more_room_than_one_that_stands(pace, cause):
    post = make_shapes(CYLINDER, [(13.2 + 1.5 * pace, 10, -3)], (0.6, 0.6, 6), leg=(-20, 0, 0), speed=pace)
    assert approach(world_of(post), 2, 10)[1] == cause


def test_the_fence_is_kept():
    passed, cause = approach(world_of(goal=(20, 10, -2)), 4, 27.5)
    assert cause == "fence" and passed[0] < 4


@pytest.mark.parametrize("sensor, wanted", [("paper", (0, 0, -1.5)), ("mid360", (0.5, 0, 1.5))])
def test_it_goes_nowhere_that_the_sensor_has_not_looked(sensor, wanted):
    bench = Bench(world_of(), sensor)
    bench.wanted = wanted
    passed = bench.look((10, 10, -3), attitude=turned(2, 0))[VELOCITY]
    (change,) = bench.navigator.interventions
    assert abs(passed[2]) < 0.6 and (change.cause, change.wanted) == ("unseen space", approx(wanted))


def test_the_landing_column_is_free_for_a_sensor_that_cannot_look_down():
    bench = Bench(world_of(start=(2, 10, -5), goal=(2, 10, -1)), "mid360")
    bench.wanted = (0, 0, 1.5)
    assert bench.look()[2] > 1 and not bench.navigator.interventions


@pytest.mark.parametrize("shielded", [True, False])
def test_it_stops_a_planner_that_flies_straight_at_things(monkeypatch, shielded):
    monkeypatch.setattr(course, "learned", lambda _: lambda planner: np.float32([[4, 0, 0]]))
    entrant = replace(course.Entrant.of(Bundle.load(SHIPPED)), shielded=shielded)
    walls = [make_shapes(BOX, [(12, 10, -3)], (0.2, 30, 6), yaw=yaw) for yaw in np.linspace(-0.6, 0.6, 6)]
    verdicts = course.fly_together(entrant, [replace(world_of(wall), time_limit=8) for wall in walls], 0)
    assert {verdict.score.outcome for verdict in verdicts} == {"did not arrive" if shielded else "collision"}


@pytest.mark.parametrize("north, moves", [(-0.5, True), (0.5, False)])
def test_from_inside_the_margin_it_may_only_draw_away(north, moves):
    bench = Bench(world_of(WALL), "mid360")
    bench.wanted = (north, 0, 0)
    assert (bench.look((11.57, 10, -2))[0] == north) == moves
