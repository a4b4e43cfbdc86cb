"""The standard estimate: 100 Hz, 15 ms late, with white noise and a fixed tilt error."""

import math

from quadtool_bridge.autonomy.lanes import LANES, Array, Block, block_type, load, load4, scratch, store, store4
from quadtool_bridge.autonomy.vectors import F, Real, add_scaled, turned
from quadtool_bridge.jit import inline
from quadtool_sim.noise import gaussian3

RATE = 100  # Hz
LATENCY = 0.015  # s
POSITION_NOISE = F(0.01)  # m
VELOCITY_NOISE = F(0.03)  # m/s
ATTITUDE_NOISE = F(math.radians(0.3))
RATE_NOISE = F(0.02)  # rad/s
MAX_TILT_ERROR = math.radians(1.0)
DRAWS = 12  # random numbers for each lane
_ERROR = block_type(turn=3)


@inline
def _blur(truth: Array, sample: Array, lanes: int, noise: Array, spread: Real, draw: int) -> None:
    for i in range(lanes):
        store(sample, i, add_scaled(load(truth, i), gaussian3(draw + i), noise[i] * spread))


@inline
def measure(truth: Block, sample: Block, lanes: int, noise: Array, tilt_error: Array, draw: int) -> None:
    """Write a measurement of `truth` into `sample`, using random numbers from `draw` on."""
    turn = scratch(_ERROR).turn
    _blur(tilt_error, turn, lanes, noise, ATTITUDE_NOISE, draw)
    for i in range(lanes):
        store4(sample.attitude, i, turned(load4(truth.attitude, i), load(turn, i)))
    _blur(truth.position, sample.position, lanes, noise, POSITION_NOISE, draw + 3 * LANES)
    _blur(truth.velocity, sample.velocity, lanes, noise, VELOCITY_NOISE, draw + 6 * LANES)
    _blur(truth.rates, sample.rates, lanes, noise, RATE_NOISE, draw + 9 * LANES)
