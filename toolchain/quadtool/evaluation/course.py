"""Flying both policies through worlds, in virtual time, with the standard estimate and a noisy LiDAR."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, Array
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.flights import Flights
from quadtool_sim.vehicle.conditions import standard
from quadtool_sim.world.score import Score, score, write_trajectory
from quadtool_sim.world.world import World

VEHICLES = 64


def fly_worlds(
    airframe: Airframe,
    sensor: Sensor,
    controller: Policy,
    planner: Policy,
    worlds: Sequence[World],
    seed: int = 0,
    trajectories: Path | None = None,
) -> Iterator[tuple[World, Score]]:
    """Yield each world's score as its flight ends. A vehicle that is done takes the next world."""
    rng, count = np.random.default_rng(seed), min(VEHICLES, len(worlds))
    flights = Flights(airframe, sensor, controller, worlds, count, seed)
    goals, limits = np.array([w.goal for w in worlds]), np.array([w.time_limit for w in worlds])
    waiting = list(reversed(range(len(worlds))))
    logs: dict[int, list[Array]] = {}
    while logs or waiting:
        for vehicle in range(count):
            if waiting and vehicle not in logs:
                flights.start(np.array([vehicle]), np.array([waiting.pop()]), standard(rng, 1), np.zeros(1))
                logs[vehicle] = [np.array([[*worlds[flights.world[vehicle]].start, np.inf]])]
        positions, room = flights.fly(flights.planner.plan(planner(flights.sense(rng))))
        # A little inside the goal, so that rounding in the trajectory file cannot undo an arrival.
        arrived = np.linalg.norm(positions - goals[flights.world], axis=2) < GOAL_RADIUS - 0.001
        ended = (arrived | ~(room > 0)).any(axis=0) | (flights.times > limits[flights.world])
        rows = np.dstack([positions, room])
        for vehicle in list(logs):
            logs[vehicle].append(rows[:, vehicle])
            if ended[vehicle]:
                world, log = worlds[flights.world[vehicle]], np.concatenate(logs.pop(vehicle))
                times = np.arange(len(log)) / CONTROL_HZ
                if trajectories:
                    write_trajectory(trajectories, world, times, log[:, :3])
                yield world, score(world, times, log[:, :3], log[:, 3])
