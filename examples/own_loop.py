"""Fly a circle with the shipped controller in a loop of your own. Here the vehicle is the simulator's."""

import numpy as np

from quadtool import Controller
from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, blocks, only_lane
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.conditions import standard
from quadtool_sim.vehicle.fleet import Fleet

CENTRE, RADIUS, TURN_RATE = np.array([0, 0, -5.0]), 2.0, 1.0

controller = Controller.load("x500")
vehicle, setpoint, errors = Fleet(load_airframe("x500"), 1), blocks(COMMAND, 1), []
vehicle.reset(np.arange(1), standard(np.random.default_rng(0), 1), CENTRE)

for t in np.arange(0, 12, 1 / CONTROL_HZ):
    outward = np.array([np.cos(TURN_RATE * t), np.sin(TURN_RATE * t), 0])
    target = CENTRE + RADIUS * outward
    position, velocity, attitude, body_rates = np.split(only_lane(vehicle.estimate), [3, 6, 10])
    command = controller.step(
        position,
        velocity,
        attitude,
        body_rates,
        target,
        target_velocity=RADIUS * TURN_RATE * np.cross([0, 0, 1], outward),
        target_acceleration=-RADIUS * TURN_RATE**2 * outward,
    )
    errors.append(np.linalg.norm(only_lane(vehicle.truth)[:3] - target))
    only_lane(setpoint)[:] = *command.body_rates, command.thrust
    vehicle.tick(setpoint)

print(f"Mean error on the second lap: {100 * np.mean(errors[len(errors) // 2 :]):.1f} cm")
