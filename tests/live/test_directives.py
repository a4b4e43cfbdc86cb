"""Commands in flight and coming home, through the whole runtime on a turned clock."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from desk import Desk
from helpers import world_of
from plans import place as on_globe
from quadtool_bridge.autonomy.directive import Task
from quadtool_bridge.autonomy.itinerary import Itinerary, Leg
from quadtool_bridge.autonomy.px4_tracking import Px4Tuning
from quadtool_bridge.link.estimate import heading_in
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.world.shapes import BOX, make_shapes
from quadtool_sim.world.world import distances

WALL = make_shapes(BOX, [(6, 0, -3.5)], (0.4, 6, 7))
YARD = world_of(WALL, start=(0, 0, -2), goal=(24, 0, -2), low=(-10, -10, -6))
CONTROLS = [pytest.param({}, id="learned"), pytest.param({"learned": False, "px4": Px4Tuning()}, id="px4")]


def least_room(desk):
    return min(distances(desk.world.shapes, place).min() for place in desk.path) - 0.38


def speeds(desk, last):
    return 150 * np.linalg.norm(np.diff(desk.path[-last:], axis=0), axis=1)


def has_landed(desk, seconds=60):
    return desk.run(seconds, until=lambda: desk.commander.landed)


@pytest.mark.parametrize("control", CONTROLS)
def test_a_goal_is_reached_around_a_wall_at_its_speed_and_heading(monkeypatch, control):
    desk = Desk(monkeypatch, YARD, hovers=True, **control).engage(1)
    assert desk.ask(Task.GOTO, 10, 1, -2.5, heading=-2.0, speed=1.5) == ""
    desk.fly_to_rest()
    desk.run(4)
    assert (desk.loop.course.phase, desk.events[-1]) == (Phase.ARRIVED, "arrived")
    assert desk.position == approx([10, 1, -2.5], abs=0.15) and least_room(desk) > 0
    assert heading_in(tuple(desk.px4.truth)) == approx(-2, abs=0.05) and speeds(desk, 0).max() < 1.7


@pytest.mark.parametrize("ticks", range(0, 15, 4))
def test_a_new_goal_moves_the_target_within_200_ms(monkeypatch, ticks):
    desk = Desk(monkeypatch, hovers=True).engage(1 + ticks / 150)
    asked = desk.now
    desk.ask(Task.GOTO, 8, 0, -3)
    assert desk.run(1, until=lambda: desk.loop.tick.target[6] > 0.2) and desk.now - asked < 0.2


def test_a_stream_of_goals_is_followed_and_announced_once(monkeypatch):
    desk, gaps = Desk(monkeypatch, hovers=True).engage(1), []
    for step in range(120):
        desk.ask(Task.GOTO, *(target := (0.1 * step, 2 * math.sin(step / 20), -3)))
        desk.run(0.1)
        gaps.append(math.dist(desk.position, target))
    assert max(gaps) < 1.6 and sum(text.startswith("heading for") for text in desk.events) == 1


def test_a_hold_interrupts_a_mission_and_resume_takes_up_its_leg(monkeypatch):
    legs = Leg(item=1, goal=(0, 5, -2)), Leg(item=2, goal=(20, 5, -2))
    desk = Desk(monkeypatch, replace(YARD, goal=np.array(legs[-1].goal), itinerary=Itinerary(legs=legs))).engage()
    assert desk.run(20, until=lambda: desk.position[0] > 8) and desk.ask(Task.HOLD) == ""
    desk.run(3)
    held = desk.position
    desk.run(10)
    assert desk.position == approx(held, abs=0.05) and held[0] < 12 and desk.loop.course.phase == Phase.HOLDING
    desk.ask(Task.GOTO, 12, 9, -2)
    desk.fly_to_rest()
    assert not desk.loop.course.has_arrived and desk.ask(Task.ERRAND) == "" and desk.events[-1] == "heading for item 2"
    resumed = len(desk.path)
    desk.fly_to_rest()
    assert desk.loop.course.has_arrived and min(place[0] for place in desk.path[resumed:]) > 11


def test_resume_goes_back_to_a_single_goal(monkeypatch):
    desk = Desk(monkeypatch).engage(1)
    desk.ask(Task.HOLD)
    desk.run(2)
    desk.ask(Task.ERRAND)
    desk.fly_to_rest()
    assert desk.loop.course.has_arrived and desk.position == approx([24, 0, -3], abs=0.4)


def test_commands_are_refused_while_the_pilot_flies_and_with_nothing_to_resume(monkeypatch):
    desk = Desk(monkeypatch, hovers=True)
    assert "switch to Offboard" in desk.ask(Task.GOTO, 5, 0, -3)
    desk.engage(3)
    assert "nothing to resume" in desk.ask(Task.ERRAND) and desk.position == approx([0, 0, -3], abs=0.1)


def test_a_lost_client_leaves_the_vehicle_hovering(monkeypatch):
    desk = Desk(monkeypatch, hovers=True).engage(1)
    desk.ask(Task.GOTO, 25, 0, -3)
    desk.run(2)
    desk.mail.requests.post(())
    desk.run(4)
    assert desk.events[-1] == "holding: the client is lost" and speeds(desk, 100).max() < 0.05
    assert desk.state == State.FLYING and desk.position[0] < 10


@pytest.mark.parametrize("control", CONTROLS)
def test_coming_home_avoids_the_wall_and_lands(monkeypatch, control):
    desk = Desk(monkeypatch, replace(YARD, goal=np.array([12, 0, -4.0])), returns=True, **control).engage()
    assert has_landed(desk) and desk.position == approx([0, 0, 0], abs=0.25) and least_room(desk) > 0
    assert (desk.loop.course.has_arrived, desk.loop.cause, desk.commander.mode) == (True, None, Mode.LAND)


def test_land_stops_first_and_comes_straight_down(monkeypatch):
    desk = Desk(monkeypatch).engage(2)
    desk.ask(Task.LAND)
    assert has_landed(desk) and not desk.loop.course.has_arrived
    assert np.ptp([place[:2] for place in desk.path if place[2] > -2.7], axis=0).max() < 0.3


def test_a_goal_overhead_is_not_climbed_to_blind(monkeypatch):
    roofed = world_of(make_shapes(BOX, [(0, 0, -3.7)], (6, 6, 0.4)), start=(0, 0, -1.5), low=(-10, -10, -6))
    desk = Desk(monkeypatch, roofed, hovers=True).engage(1)
    assert desk.ask(Task.GOTO, 0, 0, -4.8) == ""
    desk.run(15)
    assert least_room(desk) > 0 and min(place[2] for place in desk.path) < -2


def test_a_landing_on_a_mapped_box_is_given_up_and_the_battery_still_brings_it_home(monkeypatch):
    boxed = world_of(make_shapes(BOX, [(8, 0, -1)], (2, 2, 2), mapped=True), start=(0, 0, -4), low=(-10, -10, -6))
    desk = Desk(monkeypatch, boxed, hovers=True).engage(1)
    for task in Task.GOTO, Task.LAND:
        desk.ask(task, 8, 0, -4)
        desk.fly_to_rest()
    assert "landing is given up" in desk.events[-1] and desk.position[2] < -3.7
    desk.commander.parameters |= {"SIM_BAT_DRAIN": 1, "SIM_BAT_MIN_PCT": 10}
    assert has_landed(desk) and desk.position == approx([0, 0, 0], abs=0.25)


def test_home_is_where_it_took_off_though_a_mission_was_laid_out_elsewhere(monkeypatch):
    desk = Desk(monkeypatch, hovers=True, anchor=tuple(on_globe(-4, 0))).engage(1)
    desk.ask(Task.HOME)
    assert has_landed(desk) and desk.position == approx([0, 0, 0], abs=0.25)
    assert desk.loop.tick.position[0] == approx(4, abs=0.25)


def test_a_shadow_flight_takes_no_command(monkeypatch):
    desk = Desk(monkeypatch, shadow=True)
    desk.run(4)
    assert desk.loop.course.phase == Phase.UNDER_WAY and "shadow flight" in desk.ask(Task.GOTO, 5, 0, -3)


def test_a_fresh_switch_resumes_a_goal_but_not_a_landing(monkeypatch):
    desk = Desk(monkeypatch, hovers=True).engage(1)
    desk.ask(Task.GOTO, 0, 5, -3), desk.ask(Task.HOLD)
    for task in Task.GOTO, Task.LAND:
        desk.ask(task, 12, 0, -3)
        desk.run(1)
        desk.commander.set_mode(Mode.POSITION)
        desk.run(1)
        desk.engage(8)
        assert desk.position[:2] == approx([12, 0], abs=0.3) and desk.position[2] < -1.5
    assert desk.loop.course.phase == Phase.HOLDING and "nothing to resume" in desk.ask(Task.ERRAND)


@pytest.mark.parametrize("endurance", [70, 110])
def test_it_turns_home_in_time_to_land_with_its_reserve(monkeypatch, endurance):
    far = replace(YARD, high=np.array([400, 20, 0.0]), goal=np.array([390, 0, -2.0]))
    desk = Desk(monkeypatch, far)
    desk.commander.parameters |= {"SIM_BAT_DRAIN": endurance, "SIM_BAT_MIN_PCT": 0}
    desk.engage()
    assert desk.run(100, until=lambda: desk.events[-1].startswith("returning home: the battery"))
    assert "only comes home" in desk.ask(Task.GOTO, 50, 0, -2) and "only comes home" in desk.ask(Task.HOLD)
    desk.mail.requests.post(())
    assert has_landed(desk) and desk.position == approx([0, 0, 0], abs=0.25) and least_room(desk) > 0
    assert 0.15 <= desk.autopilot.charge < 0.45


def test_a_critical_battery_stops_the_way_home(monkeypatch):
    desk = Desk(monkeypatch).engage(5)
    desk.commander.parameters |= {"SIM_BAT_DRAIN": 3, "SIM_BAT_MIN_PCT": 5}
    assert desk.run(8, until=lambda: desk.state == State.SILENT) and desk.loop.cause == "the battery is low"


def test_px4_gets_setpoints_within_its_own_parameters(monkeypatch):
    desk = Desk(monkeypatch, learned=False, px4=Px4Tuning(MPC_ACC_HOR=2, MPC_XY_VEL_MAX=1.2)).engage()
    targets = []
    desk.run(6, until=lambda: targets.append(desk.loop.tick.target.copy()))
    sent = desk.setpoints()
    assert {m.get_type() for m in sent} == {"SET_POSITION_TARGET_LOCAL_NED"} and not any(m.type_mask & 63 for m in sent)
    assert max(math.hypot(m.vx, m.vy) for m in sent) == approx(1.2, abs=0.1)
    assert np.linalg.norm(np.array(targets)[:, 6:9], axis=1).max() <= 2.001


def test_every_event_reaches_the_ground_station_whole(monkeypatch):
    desk = Desk(monkeypatch)
    sent, desk.setpoints = desk.sent, lambda: None
    desk.engage(1)
    desk.loop.say("x" * 90)
    desk.sees = lambda points: None
    desk.run(4)
    chunks, texts = [m for m in sent if m.get_type() == "STATUSTEXT"], []
    for m in chunks:
        texts += [[m.severity, ""]] * (m.chunk_seq == 0)
        texts[-1][1] += m.text
    assert [text for _, text in texts] == [f"quadtool: {event}" for event in desk.events]
    assert [4, "quadtool: stopping: the sensor is lost"] in texts and any(m.text == "" for m in chunks)
    assert {(m.get_srcSystem(), m.get_srcComponent()) for m in chunks} == {(1, 191)}
