"""Missions through the whole runtime, on the desk."""

from dataclasses import replace

import numpy as np
from pytest import approx

from desk import Desk
from helpers import SHIPPED, Bench, world_of
from plans import place
from quadtool.evaluation import course
from quadtool_bridge.autonomy.itinerary import Itinerary, Leg, Zone
from quadtool_bridge.autonomy.zones import trespasses
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.world.score import score, visits_of
from quadtool_sim.world.shapes import CYLINDER, make_shapes
from quadtool_sim.world.world import World, distances

START = 0, 0, -3


def mission_world(*legs, zones=(), shapes=()):
    legs = tuple(Leg(item=k + 1, **leg if isinstance(leg, dict) else {"goal": leg}) for k, leg in enumerate(legs))
    world = world_of(*shapes, start=START, goal=legs[-1].goal, low=(-10, -20, -10))
    return replace(world, itinerary=Itinerary(legs=legs, zones=zones))


def flown(desk, seconds=60):
    assert desk.run(seconds, until=lambda: desk.loop.course.phase != Phase.UNDER_WAY)
    return np.array(desk.path)


def test_legs_are_flown_in_order_around_obstacles_at_their_speeds_and_with_their_holds(monkeypatch):
    post = make_shapes(CYLINDER, [[6, 0, -5]], [1, 1, 10])
    world = mission_world({"goal": (12, 0, -3), "hold": 3}, {"goal": (12, 8, -4), "speed": 1}, START, shapes=[post])
    desk = Desk(monkeypatch, world).engage()
    path = flown(desk)
    first, second, last = visits_of(world, path)
    speeds = 150 * np.linalg.norm(np.diff(path, axis=0), axis=1)
    assert first < second < last < len(path) and desk.loop.course.has_arrived
    assert 3 < (np.linalg.norm(path - (12, 0, -3), axis=1) < 0.5).sum() / 150 < 6
    assert speeds[:first].max() > 2.5 and 0.8 < speeds[first + 450 : second].max() < 1.2 and speeds[second:].max() > 2.5
    assert min(distances(post, np.float32(point))[0] for point in path[::5]) > 0.38
    assert [e for e in desk.events if "item" in e] == [f"heading for item {k}" for k in (1, 2, 3)]


def test_fences_bind_the_route(monkeypatch):
    ell = Zone(kind="inclusion", corners=((-3, -3), (20, -3), (20, 18), (14, 18), (14, 3), (-3, 3)))
    sliver = Zone(kind="exclusion", corners=((7, -4), (7.01, -4), (7, 0.5)))
    world = mission_world(
        (17, 15, -3), START, zones=(ell, sliver, Zone(kind="exclusion", corners=((17, 8),), radius=1))
    )
    desk = Desk(monkeypatch, world).engage()
    assert trespasses(world.itinerary.edges(), flown(desk)).max() < -0.38 and desk.loop.course.has_arrived


def test_the_shield_keeps_a_planner_that_insists_out_of_a_fence():
    zone = Zone(kind="exclusion", corners=((8, -9), (8.01, -9), (8, 9)))
    bench = Bench(mission_world((20, 0, -3), zones=(zone,)))
    bench.wanted = 3, 0, 0
    assert bench.look((0, 0, -3), (3, 0, 0), steps=5)[0] == approx(3) and not bench.navigator.interventions
    bench.look((4, 0, -3), (3, 0, 0), steps=9)
    assert bench.navigator.interventions[-1].cause == "fence"
    assert bench.look((7.1, 0, -3), (3, 0, 0))[0] < 1  # too late to stop, but it does not dash through
    assert bench.look((7.45, 0, -3), steps=3)[0] <= 0.01


def test_a_waypoint_that_fences_shut_off_ends_in_a_hover(monkeypatch):
    wall = Zone(kind="exclusion", corners=((8, -99), (9, -99), (9, 99), (8, 99)))
    desk = Desk(monkeypatch, mission_world((3, 0, -3), (20, 0, -3), START, zones=(wall,))).engage()
    assert flown(desk)[-1] == approx([3, 0, -3], abs=0.4) and desk.events[-1].startswith(
        "hovering: the goal is unreach"
    )


def test_a_fresh_switch_resumes_the_leg(monkeypatch):
    world = mission_world((5, 0, -3), (5, 15, -3))
    desk = Desk(monkeypatch, world).engage()
    desk.run(20, until=lambda: desk.position[1] > 5)
    desk.commander.set_mode(Mode.POSITION)
    desk.run(1)
    taken = len(desk.path)
    path = flown(desk.engage())
    assert path[taken:, 1].min() > 5 and path[-1] == approx([5, 15, -3], abs=0.3)


def landing(monkeypatch, height, sees=lambda points: points):
    world = mission_world((6, 0, -3), {"goal": (6, 0, -height), "lands": True})
    monkeypatch.setattr(World, "errand", replace(world.errand, high=np.array([30, 20, max(1.08 - height, 0)])))
    desk = Desk(monkeypatch, world)
    desk.sees = sees
    desk.engage()
    assert desk.run(40, until=lambda: not desk.commander.armed or desk.commander.landed)
    assert (desk.commander.mode, desk.state < State.FLYING, desk.loop.cause) == (Mode.LAND, True, None)
    assert desk.position == approx([6, 0, 0], abs=0.3) and 150 * np.diff(np.array(desk.path)[:, 2]).max() < 1.2
    assert desk.loop.course.has_arrived


def test_a_landing_is_left_to_px4_just_above_the_ground(monkeypatch):
    landing(monkeypatch, 1.08)


def test_a_landing_on_ground_that_is_higher_than_thought_is_gentle_too(monkeypatch):
    landing(monkeypatch, -3, lambda points: points[:, :0])


def test_a_landing_is_given_up_over_an_obstacle(monkeypatch):
    shed = make_shapes(CYLINDER, [[6, 0, -0.8]], [2, 2, 1.6])
    desk = Desk(monkeypatch, mission_world((6, 0, -3), {"goal": (6, 0, -1.08), "lands": True}, shapes=[shed])).engage()
    assert flown(desk)[:, 2].max() < -2 and "the landing is given up" in desk.events[-1] and desk.state == State.FLYING


def test_a_mission_keeps_its_place_on_the_globe_unless_the_vehicle_is_carried_off(monkeypatch):
    desk = Desk(monkeypatch, mission_world((9, 0, -3)), anchor=tuple(place(-2, 1))).engage()
    assert flown(desk)[-1] == approx([7, 1, -3], abs=0.3)
    desk = Desk(monkeypatch, mission_world((9, 0, -3)), anchor=tuple(place(-6, 0)))
    desk.run(4)
    desk.switch()
    assert not desk.loop.tick.engagement[0] and any("the vehicle was moved" in event for event in desk.events)


def test_the_judge_wants_every_waypoint_in_order_and_no_fence_crossed():
    world, times = mission_world((5, 0, -3), START), np.arange(101) / 10
    there_and_back = np.column_stack([5 - abs(times - 5), 0 * times, 0 * times - 3])
    assert (result := score(world, times, there_and_back, times + 1)).outcome == "success" and result.time == 9.5
    assert score(world, times, there_and_back * [0.8, 1, 1], times + 1).outcome == "did not arrive"
    fenced = mission_world((5, 0, -3), START, zones=(Zone(kind="exclusion", corners=((3, 0),), radius=0.5),))
    assert score(fenced, times, there_and_back, times + 1).cause == "crossed a fence"


def test_the_least_speed_is_kept_up_even_if_the_planner_dawdles(monkeypatch):
    monkeypatch.setattr(course, "learned", lambda _: lambda planner: np.float32([[0.1, 0, 0]]))
    world = mission_world({"goal": (10, 0, -3), "speed": 0.5})
    (verdict,) = course.fly_together(course.Entrant.of(Bundle.load(SHIPPED)), [replace(world, time_limit=45)], 0)
    assert verdict.cause is None
