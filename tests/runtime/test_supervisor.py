"""Taking control, and giving it up, with the stand-in on a clock that the test turns."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from desk import CAUTIOUS, Desk, windy
from helpers import world_of
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.vehicle.conditions import standard
from quadtool_sim.world.generators import EVALUATION, generate
from quadtool_sim.world.shapes import CYLINDER, make_shapes


@pytest.fixture
def desk(monkeypatch):
    return lambda **options: Desk(monkeypatch, **options)


def modes_asked(desk):
    commands = [m for m in desk.sent if m.get_type() == "COMMAND_LONG" and m.command == mavlink.MAV_CMD_DO_SET_MODE]
    return {int(m.param2) << 16 | int(m.param3) << 24 for m in commands}


def reset_estimate(desk, offset):
    desk.px4.reset_estimate(np.array(offset, float))


def test_until_the_switch_it_streams_only_a_harmless_hold(desk):
    flown = desk()
    flown.run(3)
    holds = flown.setpoints()
    assert flown.state == State.READY and len(holds) > 300
    assert {(m.get_type(), m.type_mask & 0b111, m.vx, m.vy, m.vz) for m in holds} == {
        ("SET_POSITION_TARGET_LOCAL_NED", 0b111, 0, 0, 0)
    }


@pytest.mark.parametrize("wind", [0, 5])
def test_it_takes_over_without_a_bump(desk, wind):
    flown = desk(conditions=windy(wind), hovers=True, limits=CAUTIOUS)
    flown.run(12)
    throttle, place = flown.commander.throttle, flown.position
    flown.setpoints()
    flown.switch()
    first = next(m for m in flown.setpoints() if m.get_type() == "SET_ATTITUDE_TARGET")
    assert first.thrust == approx(throttle, abs=0.015)
    assert math.hypot(first.body_roll_rate, first.body_pitch_rate, first.body_yaw_rate) < 0.15
    flown.run(4)
    assert flown.state == State.FLYING and abs(np.array(flown.path[-600:]) - place).max() < 0.05


def test_a_switch_while_moving_is_refused_and_px4_holds(desk):
    flown = desk()
    flown.sticks = np.array([0.5, 0, 0])
    flown.run(2)
    flown.switch()
    flown.run(1)
    assert (
        flown.commander.intended_mode == Mode.HOLD
        and "handing over: control is refused: the vehicle is moving" in flown.events
    )
    assert "SET_ATTITUDE_TARGET" not in {m.get_type() for m in flown.setpoints()}


def test_a_shadow_computes_and_sends_no_setpoint_and_no_mode(desk):
    flown = desk(shadow=True)
    flown.run(6)
    assert flown.loop.course.phase == Phase.UNDER_WAY and flown.loop.tick.plan[0] > 1
    assert not modes_asked(flown) and not flown.setpoints()


def test_cautious_limits_hold_all_the_way_to_the_goal(desk):
    posts = make_shapes(CYLINDER, [[5, 0.1, -3], [9, -0.9, -3]], [0.6, 0.6, 6])
    flown = desk(
        world=world_of(posts, start=(0, 0, -3), goal=(14, 0, -3), low=(-10, -10, -6)), limits=CAUTIOUS
    ).engage()
    tilts = []
    assert flown.run(25, until=lambda: tilts.append(math.hypot(*flown.px4.truth[7:9])) or flown.loop.course.has_arrived)
    speeds = np.linalg.norm(np.diff(flown.path, axis=0), axis=1) * 150
    assert 1.2 < speeds.max() < 1.65 and math.degrees(2 * math.asin(max(tilts))) < 20


@pytest.mark.parametrize("interruption", ["takeover", "stall", "restart", "cut line"])
def test_control_comes_back_only_with_a_fresh_switch(desk, interruption):
    flown = desk().engage(then=2)
    if interruption == "takeover":
        flown.commander.set_mode(Mode.POSITION)
    elif interruption == "cut line":
        whole, flown.up.carry, flown.down.carry = flown.up.carry, *[lambda _: []] * 2
        flown.run(1)
        flown.up.carry = flown.down.carry = whole
    else:
        flown.run(1, runtime=False)
    if interruption == "restart":
        flown.start_runtime()
    flown.run(0.05 * (interruption == "takeover"))
    flown.setpoints()
    assert not flown.run(6, until=lambda: flown.commander.mode == Mode.OFFBOARD or flown.loop.supervisor.in_control)
    assert bool(flown.setpoints()) == (interruption == "takeover") and min(-p[2] for p in flown.path) > 2.6

    assert interruption == "takeover" or flown.events[-1] == "not ready: switch out of Offboard first"
    flown.commander.set_mode(Mode.POSITION)
    flown.engage()
    assert flown.run(15, until=lambda: flown.loop.course.has_arrived)
    assert flown.position == approx(flown.world.goal, abs=0.5)  # also after a restart, which asks PX4 where home is


def test_a_short_stall_is_ridden_out(desk):
    flown = desk().engage(then=2)
    flown.run(0.1, runtime=False)
    assert flown.run(10, until=lambda: flown.loop.course.has_arrived)


def test_states_that_were_held_up_are_not_flown_on(desk):
    flown, queue = desk().engage(then=2), []
    flown.down.carry = lambda packet: queue.append(packet) or ([queue.pop(0)] if len(queue) > 30 else [])
    flown.run(0.6)
    assert not flown.loop.supervisor.in_control and flown.commander.intended_mode == Mode.HOLD


@pytest.mark.parametrize("action", [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, -1], [0, 0, 0, 1], "shake"])
def test_a_controller_that_misbehaves_is_replaced_by_px4s(desk, action):
    flown = desk(limits=CAUTIOUS).engage(then=2)

    def policy(_):
        return np.float32([[np.sign(math.sin(25 * flown.now)), 0, 0, 0] if action == "shake" else action])

    flown.helm._policy = policy
    assert flown.run(8, until=lambda: flown.commander.mode == Mode.HOLD)
    flown.run(3)
    assert flown.loop.cause and abs(np.array(flown.path)[:, 2] + 3).max() < 1.6 and modes_asked(flown) == {Mode.HOLD}


@pytest.mark.parametrize("north", [6.5, 8.5])
@pytest.mark.parametrize("cover", ["dead", "cloth", "black", "black with strays"])
def test_a_blind_sensor_clears_no_space(desk, cover, north):
    wall = make_shapes(CYLINDER, [[14, east, -3] for east in range(-9, 10, 2)], [1.2, 1.2, 6])
    flown = desk(world=world_of(wall, start=(0, 0, -3), low=(-10, -10, -6))).engage()
    flown.run(9, until=lambda: flown.position[0] > north)
    cloth = 0.05 * flown._lidar.directions
    flown.sees = lambda points: {"dead": None, "cloth": cloth}.get(cover, points[:, : 2 * ("strays" in cover)].copy())
    assert flown.run(0.12, until=lambda: flown.state == State.BRAKING)
    flown.run(5)
    assert flown.commander.mode == Mode.HOLD and max(p[0] for p in flown.path) < 12.5


def test_a_line_that_backs_up_slowly_is_noticed(desk):
    flown, queue = desk(hovers=True).engage(then=1), []
    began = flown.now

    def carry(packet):
        queue.append((flown.now + 0.08 * (flown.now - began), packet))
        return [queue.pop(0)[1] for _ in range(sum(due <= flown.now for due, _ in queue))]

    flown.down.carry = carry
    assert flown.run(2.2, until=lambda: flown.commander.mode == Mode.HOLD)


def test_setpoints_that_were_held_up_end_in_a_hold(desk):
    flown, queue = desk().engage(then=0.4), []
    flown.up.carry = lambda packet: queue.append(packet) or []
    flown.run(4)
    flown.down.inbox.extend(queue)
    assert not flown.run(1, until=lambda: flown.commander.mode == Mode.OFFBOARD)


def test_a_takeover_whose_report_is_lost_is_not_undone(desk):
    flown = desk().engage(then=2)
    flown.loop.stopping = True
    flown.run(3, until=lambda: flown.px4.truth[3] < 0.6)
    whole, flown.down.carry = flown.down.carry, lambda _: []
    flown.commander.set_mode(Mode.POSITION)
    flown.run(0.03)
    flown.down.carry = whole
    flown.run(2)
    assert flown.commander.intended_mode == Mode.POSITION and not modes_asked(flown)


def test_one_missing_scan_only_slows_it(desk):
    flown = desk().engage(then=2)
    flown.sees = lambda _: None
    flown.run(0.2)
    flown.sees = lambda points: points
    assert flown.state == State.BRAKING and flown.run(12, until=lambda: flown.loop.course.has_arrived)


def test_a_small_reset_moves_the_target_and_not_the_vehicle_or_the_goal(desk):
    hovering = desk(hovers=True).engage(then=3)
    place = hovering.position
    reset_estimate(hovering, [0.5, -0.3, 0.4])
    hovering.run(3)
    assert hovering.state == State.FLYING and abs(np.array(hovering.path[-450:]) - place).max() < 0.1

    flown = desk().engage(then=2)
    reset_estimate(flown, [0, 0.8, 0])
    assert flown.run(12, until=lambda: flown.loop.course.has_arrived)
    flown.run(3)
    assert flown.position == approx(flown.world.goal - [0, 0.8, 0], abs=0.1)


def test_a_jump_out_of_the_fence_draws_the_vehicle_nowhere(desk):
    flown = desk(hovers=True).engage(then=2)
    place = flown.position
    reset_estimate(flown, [0, -40, 0])
    flown.run(5)
    assert flown.commander.mode == Mode.HOLD and flown.position == approx(place, abs=0.3)


def test_when_hold_is_refused_the_next_mode_is_tried_and_never_return(desk):
    flown = desk().engage(then=2)
    obey = flown.commander.set_mode
    flown.commander.set_mode = lambda mode: mode == Mode.LAND and obey(mode)
    flown.loop.stopping = True
    assert flown.run(5, until=lambda: flown.commander.mode == Mode.LAND)
    assert modes_asked(flown) == {Mode.HOLD, Mode.POSITION, Mode.LAND}


def test_the_manual_shows_the_table_of_faults():
    manual = (Path(__file__).parents[2] / "docs/supervisor.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| (.+?) \| .+ \| ([A-Z][a-z]+) \|$", manual, re.MULTILINE))
    assert {f.cause: rows.get(f.cause) for f in Fault} == {f.cause: f.response.name.title() for f in Fault}


def test_a_brisk_flight_through_a_maze_raises_no_fault(desk):
    world = generate("maze", EVALUATION, 0, 0.38)
    moved, shapes = world.start * [1, 1, 0], world.shapes.copy()
    shapes["centre"] -= moved
    places = {name: getattr(world, name) - moved for name in ("start", "goal", "low", "high")}
    flown = desk(
        world=replace(world, shapes=shapes, **places), conditions=standard(np.random.default_rng(0), 1)
    ).engage()
    assert flown.run(world.time_limit, until=lambda: flown.loop.course.has_arrived or flown.state != State.FLYING)
    assert flown.state == State.FLYING
