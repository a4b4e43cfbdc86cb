"""A model of PX4's position and attitude controllers, with their default gains."""

import math

import numpy as np

from quadtool_bridge.autonomy.controller import ControlModel, Policy
from quadtool_bridge.autonomy.lanes import (
    COMMAND,
    LANES,
    TICK,
    Array,
    block_type,
    blocks,
    columns,
    load,
    load4,
    put,
    store,
)
from quadtool_bridge.autonomy.px4_tracking import FeedForward, Px4Tuning
from quadtool_bridge.autonomy.vectors import (
    ONE,
    ZERO,
    F,
    G,
    Real,
    clip,
    clip_norm,
    heading_of,
    lag_share,
    mix,
    most,
    scale,
    sub,
    to_body,
    unit,
    wrapped,
)
from quadtool_bridge.jit import inline, kernel

DEFAULTS = Px4Tuning()
POSITION_GAIN, VELOCITY_GAIN, INTEGRAL_GAIN = np.array([[0.95, 0.95, 1.0], [1.8, 1.8, 4.0], [0.4, 0.4, 2.0]], F)
DAMPING = np.array([DEFAULTS.MPC_XY_VEL_D_ACC] * 2 + [0], F)
LOWEST_VELOCITY = np.array([-DEFAULTS.MPC_XY_VEL_MAX] * 2 + [-DEFAULTS.MPC_Z_VEL_MAX_UP], F)
HIGHEST_VELOCITY = np.array([DEFAULTS.MPC_XY_VEL_MAX] * 2 + [DEFAULTS.MPC_Z_VEL_MAX_DN], F)
MOST_LEAN = F(math.tan(math.radians(DEFAULTS.MPC_TILTMAX_AIR)))
TILT_GAIN, HEADING_GAIN, MAX_RATE = F(DEFAULTS.MC_ROLL_P), F(2.8), F(3.5)  # 1/s, 1/s and rad/s
DERIVATIVE_LAG = F(1 / (2 * math.pi * 5))  # s

MEMORY = block_type(started=1, integral=3, lagged_velocity=3, push=3)


@inline
def _given(value: Real) -> Real:
    return ZERO if math.isnan(value) else value


@kernel
def _control(memories: Array, states: Array, setpoints: Array, count: int, commands: Array) -> None:
    for n in range(count):
        b, i = n // LANES, n % LANES
        memory, state, setpoint = memories[b], states[b], setpoints[b]
        velocity, attitude = load(state.velocity, i), load4(state.attitude, i)
        before = mix(velocity, load(memory.lagged_velocity, i), memory.started[i])
        store(memory.lagged_velocity, i, mix(before, velocity, lag_share(TICK, DERIVATIVE_LAG)))
        change, memory.started[i] = scale(sub(load(memory.lagged_velocity, i), before), ONE / TICK), ONE
        for k in range(3):
            wanted = _given(POSITION_GAIN[k] * (setpoint.position[k, i] - state.position[k, i]))
            error = (
                clip(wanted + _given(setpoint.velocity[k, i]), LOWEST_VELOCITY[k], HIGHEST_VELOCITY[k]) - velocity[k]
            )
            memory.integral[k, i] = clip(memory.integral[k, i] + INTEGRAL_GAIN[k] * error * TICK, -F(3), F(3))
            feedback = VELOCITY_GAIN[k] * error + memory.integral[k, i] - DAMPING[k] * change[k]
            memory.push[k, i] = feedback + _given(setpoint.acceleration[k, i])
        north, east, _ = clip_norm((memory.push[0, i] / G, memory.push[1, i] / G, ZERO), MOST_LEAN)
        up = unit((north, east, -ONE))
        forward, right, _ = to_body(attitude, up)
        turn = HEADING_GAIN * _given(wrapped(setpoint.heading[i] - heading_of(attitude)))
        for k, rate in enumerate((TILT_GAIN * right, -TILT_GAIN * forward, turn)):
            commands[b].rates[k, i] = clip(rate, -MAX_RATE, MAX_RATE)
        commands[b].thrust[i] = most(G - memory.push[2, i], F(0.2) * G) / -up[2]


class PositionControl:
    def __init__(self, count: int = 1) -> None:
        self._count, self.memory, self.commands = count, blocks(MEMORY, count), blocks(COMMAND, count)

    def reset(self, vehicles: Array) -> None:
        put(columns(self.memory), 0.0, vehicles)

    def track(self, states: Array, setpoints: Array) -> Array:
        """For `TARGET` blocks, in which NaN means not set."""
        _control(self.memory, states, setpoints, self._count, self.commands)
        return self.commands


class Px4Tracking(PositionControl):
    """Takes the learned controller's place, with the setpoints that the runtime would send."""

    def __init__(self, model: ControlModel, count: int) -> None:
        super().__init__(count)
        self._feed_forward = FeedForward(DEFAULTS, model, (len(self.memory), 2, LANES))

    def step(self, _: Policy, states: Array, targets: Array) -> Array:
        setpoints, level = targets.copy(), np.s_[:, :2]
        setpoints["acceleration"][level] = self._feed_forward.step(
            targets["velocity"][level], targets["acceleration"][level]
        )
        return self.track(states, setpoints)
