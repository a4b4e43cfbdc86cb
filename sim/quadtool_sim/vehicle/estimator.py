"""The standard estimate: 100 Hz, 15 ms late, with white noise and a fixed tilt error."""

import math

from quadtool_bridge.autonomy.lanes import Block, load, load4, store, store4
from quadtool_bridge.autonomy.vectors import F, Real, Vec, add_scaled, turned
from quadtool_bridge.jit import inline
from quadtool_sim.noise import gaussian3

RATE = 100  # Hz
LATENCY = 0.015  # s
POSITION_NOISE = F(0.01)  # m
VELOCITY_NOISE = F(0.03)  # m/s
ATTITUDE_NOISE = F(math.radians(0.3))
RATE_NOISE = F(0.02)  # rad/s
MAX_TILT_ERROR = math.radians(1.0)


@inline
def measure(truth: Block, sample: Block, i: int, noise: Real, tilt_error: Vec, draw: int) -> None:
    """Write a measurement of `truth` into `sample`, using twelve random numbers from `draw` on."""
    store(sample.position, i, add_scaled(load(truth.position, i), gaussian3(draw), noise * POSITION_NOISE))
    store(sample.velocity, i, add_scaled(load(truth.velocity, i), gaussian3(draw + 3), noise * VELOCITY_NOISE))
    store(sample.rates, i, add_scaled(load(truth.rates, i), gaussian3(draw + 6), noise * RATE_NOISE))
    error = add_scaled(tilt_error, gaussian3(draw + 9), noise * ATTITUDE_NOISE)
    store4(sample.attitude, i, turned(load4(truth.attitude, i), error))
