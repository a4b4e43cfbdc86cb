"""What the navigator makes of its scans: surfaces, free space and movers."""

import numpy as np
import pytest
from pytest import approx

from helpers import Bench, state_at, turned, world_of
from quadtool_bridge.autonomy.perception import GRID_AT
from quadtool_bridge.autonomy.scene import EAST, NORTH, RADIUS, V_EAST, V_NORTH, movers_of
from quadtool_bridge.autonomy.sensor import Mount, Sensor
from quadtool_sim.world.generators import EVALUATION, generate
from quadtool_sim.world.shapes import BOX, CYLINDER, SPHERE, make_shapes
from quadtool_sim.world.world import distances


def post(north, east, diameter=0.6, **motion):
    return make_shapes(CYLINDER, [(north, east, -3)], (diameter, diameter, 6), **motion)


def surfaces(bench):
    return bench.flight["surfaces"]["points"][:, : bench.flight["surfaces"]["count"]].T.copy()


def movers(bench):
    return movers_of(bench.navigator.planner.progress)


@pytest.mark.parametrize(
    "sensor", ["paper", "mid360", Sensor(mount=Mount(position=(0.2, 0.05, -0.1), roll=180, pitch=-15, yaw=10))]
)
def test_points_lie_on_the_surfaces_however_the_sensor_is_mounted_and_tilted(sensor):
    bench = Bench(world_of(post(5, 11), make_shapes(BOX, [(6, 8, -2)], (1, 2, 2), yaw=0.5)), sensor)
    bench.look(attitude=turned(0, 15))
    gaps = [distances(bench.world.shapes, point).min() for point in surfaces(bench)]
    assert len(gaps) > 100 and max(gaps) < 0.15


def test_rays_without_a_return_add_nothing():
    bench = Bench(world_of())
    scan = np.float32([(0, 0, 0), (np.nan, 1, 1), (np.inf, 0, 0), (1e30, 0, 0)]).T.copy()
    assert np.isfinite(bench.navigator.plan(state_at((2, 10, -2)), scan, 0.0, 0.0)).all()
    assert not len(surfaces(bench)) and np.isfinite(bench.navigator.planner.features).all()


def test_the_papers_grid_holds_nearness_and_stays_level_when_the_vehicle_pitches():
    bench = Bench(world_of(make_shapes(SPHERE, [(6.2, 10.35, -1.74)], 0.4)), Sensor(noise=0))
    bench.look(attitude=turned(1, -20))
    grid = bench.navigator.planner.features[0, GRID_AT:].reshape(12, 8)
    assert np.argwhere(grid).tolist() == [[6, 4]] and grid[6, 4] == approx(0.6 / 2.2, abs=0.01)


def test_what_has_left_the_view_or_is_hidden_is_remembered():
    bench = Bench(world_of(post(4, 10, 1.0), post(7, 10, 0.3)))
    bench.look((4, 8, -2), attitude=turned(2, 40))
    bench.look(steps=5)
    bench.look(attitude=turned(2, 180), steps=50)
    assert {int(north > 5.5) for north, _, _ in surfaces(bench)} == {0, 1}


def test_what_has_gone_from_the_view_is_forgotten():
    bench = Bench(world_of(post(5, 10, leg=(0, 900, 0), speed=100)))
    bench.look()
    assert len(surfaces(bench))
    bench.look(steps=4)
    assert not len(surfaces(bench))


@pytest.mark.parametrize("sensor", ["paper", "mid360"])
@pytest.mark.parametrize("velocity", [(0, 1.2), (-1, 0), (0.9, -0.5)])
def test_a_movers_place_size_and_velocity_are_found_in_flight(sensor, velocity):
    speed = np.hypot(*velocity)
    bench = Bench(world_of(post(9, 10, 0.8, leg=(*np.multiply(velocity, 9), 0), speed=speed), post(8, 7)), sensor)
    bench.look(velocity=(2, 0, 0), steps=16)
    (mover,) = movers(bench)
    assert mover[[NORTH, EAST]] == approx(np.add((4, 0), np.multiply(velocity, 1.5)), abs=0.15)
    assert mover[[V_NORTH, V_EAST]] == approx(velocity, abs=0.2) and mover[RADIUS] == approx(0.4, abs=0.08)


def test_a_mover_is_carried_on_once_it_is_out_of_view():
    bench = Bench(world_of(post(6, 8, leg=(0, 20, 0), speed=1)))
    bench.look(steps=15)
    bench.look(attitude=turned(2, 180), steps=16)
    assert movers(bench)[0, [NORTH, EAST]] == approx([4, 1], abs=0.35)


def test_trunks_are_not_taken_for_movers():
    bench, false = Bench(generate("forest", EVALUATION, 0, 0.38)), 0
    for step in range(60):
        bench.look((3 + 0.35 * step, -1, -2), velocity=(3.5, 0, 0), attitude=turned(2, 30))
        false += len(movers(bench))
    assert false <= 6
