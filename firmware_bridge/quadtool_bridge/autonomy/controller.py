"""What surrounds the controller network: its observation, its action scaling and the disturbance observer.

Gravity, the target's acceleration and the estimated disturbance add up to one needed thrust. Seen from that thrust,
tracking in wind is the same problem as hovering in still air, and every feature is zero once it is solved.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from quadtool_bridge.autonomy.lanes import (
    COMMAND,
    CONTROL_HZ,
    LANES,
    STATE,
    TARGET,
    TICK,
    Array,
    Block,
    block_type,
    blocks,
    columns,
    load,
    load4,
    put,
    store,
    write,
)
from quadtool_bridge.autonomy.vectors import (
    GRAVITY,
    HALF,
    ONE,
    TINY,
    ZERO,
    F,
    G,
    Real,
    Vec,
    add,
    add_scaled,
    clip,
    clip_norm,
    cross,
    dot,
    heading_of,
    lag_share,
    mix,
    norm,
    scale,
    sub,
    to_body,
    to_world,
    wrapped,
)
from quadtool_bridge.jit import inline, kernel
from quadtool_bridge.schema import Schema

Policy: TypeAlias = Callable[[Array], Array]  # rows of features to rows of actions in −1..1
Slow: TypeAlias = Real  # s in a tick, for experiments at a lower rate. None compiles in the rate that flies

# Name, width, unit and frame, in the order that the network takes them.
FEATURES = (
    ("position_error", 3, "m, shrunk beyond 0.3 m by a square root", "FRD"),
    ("velocity_error", 3, "m/s", "FRD"),
    ("thrust_direction_error", 3, "unit vector", "FRD"),
    ("rate_error", 3, "rad/s", "FRD"),
    ("heading_error", 1, "rad", "NED"),
    ("spare_thrust_by_tilt_error", 1, "g", "none"),
    ("recent_actions", 4, "action", "FRD"),
)
FEATURE_SCALE = np.repeat(np.array([1.0, 0.5, 2.0, 0.3, 1.0, 2.0, 1.0], np.float32), [f[1] for f in FEATURES])
FEATURE_COUNT = len(FEATURE_SCALE)
YAW_RATE_FEATURE, HEADING_FEATURE = 11, 12

TILT_RATE, YAW_TRIM, THRUST_SPAN = F(5.0), F(0.5), F(0.8 * GRAVITY)  # what an action of 1 stands for
ACTIONS = (
    ("tilt_rates", 2, f"{TILT_RATE:g} rad/s", "FRD"),
    ("yaw_rate", 1, f"{YAW_TRIM:g} rad/s", "FRD"),
    ("extra_thrust", 1, f"{THRUST_SPAN:.3f} m/s²", "FRD"),
)
ACTION_COUNT = 4

MIN_THRUST = F(0.15 * GRAVITY)  # below this PX4's mixer has no room left to steer
HEADING_GAIN, YAW_RATE = F(1.6), F(2.0)  # 1/s, and rad/s at most
YAW_LEAD = F(0.2), F(1.0)  # rad/s by which a command may differ from the yaw rate: with no thrust to spare, and plenty
AMPLE_THRUST = F(0.65 * GRAVITY)  # m/s² to spare
REACH = F(6.0)  # m; a target farther away looks this far, which bounds the speed
OBSERVER_BANDWIDTH = F(3.0)  # rad/s
THRUST_LAG = F(0.04)  # s from a command to its effect on the estimate, beside the motors' own lag

MEMORY = block_type(
    started=1,  # 0 until the first tick
    velocity=3,  # m/s, NED; what the observer expects
    disturbance=3,  # m/s², NED
    thrust_gain=1,  # acceleration achieved over thrust commanded
    lagged_thrust=1,  # m/s²; the commands as they should have taken effect by now
    target_acceleration=3,  # m/s², NED; lagged, to find the jerk
    recent_actions=4,  # low-passed: what is still on its way through the delay
    needed_rates=3,  # rad/s, FRD
    needed_thrust=1,  # m/s²
    yaw_rate=1,  # rad/s, as estimated
)


class ControlModel(Schema):
    """The little that the controller must know of an airframe."""

    max_thrust: PositiveFloat  # m/s²
    drag: NonNegativeFloat  # 1/s
    motor_lag: NonNegativeFloat  # s
    turning: float = Field(default=1.0, gt=0, le=1)  # scales the pace and the effort with which the heading is turned


@inline
def shrunk(error: Vec) -> Vec:
    """Linear near the target and a square root far from it, like the speed from which one can still stop."""
    error = clip_norm(error, REACH)
    return scale(error, ONE / math.sqrt(HALF * (norm(error) + F(0.3))))


@inline
def _estimate_disturbance(memory: Block, i: int, velocity: Vec, up: Vec, drag: Real, tick: Real) -> None:
    """Surprise along the thrust axis is a thrust error; surprise across it is a steady force."""
    expected = mix(velocity, load(memory.velocity, i), memory.started[i])
    surprise = clip_norm(sub(velocity, expected), ONE)  # an estimator reset is not a force
    along = dot(surprise, up)
    pace = OBSERVER_BANDWIDTH * OBSERVER_BANDWIDTH * tick
    gain = clip(memory.thrust_gain[i] + pace * along / G, HALF, F(2.0))
    disturbance = clip_norm(add_scaled(load(memory.disturbance, i), add_scaled(surprise, up, -along), pace), G)
    acceleration = add_scaled(add_scaled(disturbance, up, gain * memory.lagged_thrust[i]), velocity, -drag)
    expected = add_scaled(velocity, surprise, F(1.8) * OBSERVER_BANDWIDTH * tick - ONE)
    store(memory.velocity, i, add_scaled(expected, add(acceleration, (ZERO, ZERO, G)), tick))
    store(memory.disturbance, i, disturbance)
    memory.thrust_gain[i] = gain


@inline
def _target_jerk(memory: Block, i: int, acceleration: Vec, tick: Real) -> Vec:
    before = mix(acceleration, load(memory.target_acceleration, i), memory.started[i])
    after = mix(before, acceleration, F(0.4))
    store(memory.target_acceleration, i, after)
    return scale(sub(after, before), ONE / tick)


@kernel
def _observe(
    memories: Array,
    states: Array,
    targets: Array,
    max_thrust: Real,
    drag: Real,
    turning: Real,
    slow: Slow,
    features: Array,
) -> None:
    tick = TICK if slow is None else slow
    for n in range(len(features)):
        b, i = n // LANES, n % LANES
        memory, state, target, row = memories[b], states[b], targets[b], features[n]
        attitude, velocity = load4(state.attitude, i), load(state.velocity, i)
        _estimate_disturbance(memory, i, velocity, to_world(attitude, (ZERO, ZERO, -ONE)), drag, tick)

        acceleration = load(target.acceleration, i)
        needed = sub(add_scaled(acceleration, velocity, drag), add(load(memory.disturbance, i), (ZERO, ZERO, G)))
        thrust = norm(needed) + TINY
        direction = to_body(attitude, scale(needed, ONE / thrust))
        jerk = add_scaled(_target_jerk(memory, i, acceleration, tick), acceleration, drag)
        rates = clip_norm(scale(cross(direction, to_body(attitude, jerk)), ONE / thrust), TILT_RATE)
        heading_error = wrapped(target.heading[i] - heading_of(attitude))
        # A laden vehicle has little thrust with which to stop a turn, and would swing past its heading again and again.
        fastest = YAW_RATE * clip((max_thrust * memory.thrust_gain[i] - G) / AMPLE_THRUST, HALF, ONE) ** 2
        turn = turning * clip(HEADING_GAIN * heading_error, -fastest, fastest)
        rates = rates[0], rates[1], turn  # about the thrust, which then keeps its direction
        memory.yaw_rate[i] = state.rates[2, i]
        store(memory.needed_rates, i, rates)
        memory.needed_thrust[i], memory.started[i] = thrust, ONE

        tilt_error = add(direction, (ZERO, ZERO, ONE))
        spare_thrust = clip((max_thrust * memory.thrust_gain[i] - thrust) / G, ZERO, ONE)
        write(row, 0, to_body(attitude, shrunk(sub(load(target.position, i), load(state.position, i)))))
        write(row, 3, to_body(attitude, clip_norm(sub(load(target.velocity, i), velocity), F(12.0))))
        write(row, 6, tilt_error)
        write(row, 9, sub(load(state.rates, i), rates))
        row[12] = clip(heading_error, -ONE, ONE)
        row[13] = (spare_thrust - HALF) * norm(tilt_error)
        row[14], row[15], row[16], row[17] = load4(memory.recent_actions, i)


@kernel
def _command(
    memories: Array,
    actions: Array,
    max_thrust: Real,
    motor_lag: Real,
    turning: Real,
    slow: Slow,
    commands: Array,
) -> None:
    tick = TICK if slow is None else slow
    thrust_share, action_share = lag_share(tick, THRUST_LAG + motor_lag), lag_share(tick, F(0.04))
    for n in range(len(actions)):
        b, i = n // LANES, n % LANES
        memory, command, action = memories[b], commands[b], actions[n]
        for axis in range(2):
            command.rates[axis, i] = clip(
                memory.needed_rates[axis, i] + TILT_RATE * action[axis], -TILT_RATE, TILT_RATE
            )
        thrust = (memory.needed_thrust[i] + THRUST_SPAN * action[3]) / memory.thrust_gain[i]
        command.thrust[i] = clip(thrust, MIN_THRUST, max_thrust)
        # PX4's mixer pays for yaw with thrust, so a turn gets only what lifting and tilting leave over.
        spare = (max_thrust - thrust) / AMPLE_THRUST - F(0.2) * math.hypot(command.rates[0, i], command.rates[1, i])
        lead = clip(spare, YAW_LEAD[0], turning * YAW_LEAD[1])
        wanted = memory.needed_rates[2, i] + turning * YAW_TRIM * action[2]
        command.rates[2, i] = clip(
            clip(wanted, memory.yaw_rate[i] - lead, memory.yaw_rate[i] + lead), -YAW_RATE, YAW_RATE
        )
        memory.lagged_thrust[i] += thrust_share * (command.thrust[i] - memory.lagged_thrust[i])
        for k in range(ACTION_COUNT):
            memory.recent_actions[k, i] += action_share * (action[k] - memory.recent_actions[k, i])


class ControlLaw:
    """The controllers of `count` vehicles. Each tick is one `observe` and one `command`."""

    def __init__(self, model: ControlModel, count: int = 1, hz: int = CONTROL_HZ) -> None:
        self.max_thrust, self._drag, self._motor_lag = F(model.max_thrust), F(model.drag), F(model.motor_lag)
        self._turning = F(model.turning)
        self._slow = None if hz == CONTROL_HZ else F(1 / hz)
        self.memory = blocks(MEMORY, count)
        self.features = np.zeros((count, FEATURE_COUNT), np.float32)
        self.commands = blocks(COMMAND, count)
        self.reset(np.arange(count))

    def reset(self, vehicles: Array) -> None:
        put(columns(self.memory), 0.0, vehicles)
        put(self.memory["thrust_gain"], 1.0, vehicles)
        put(self.memory["lagged_thrust"], GRAVITY, vehicles)

    def observe(self, states: Array, targets: Array) -> Array:
        _observe(self.memory, states, targets, self.max_thrust, self._drag, self._turning, self._slow, self.features)
        return self.features

    def command(self, actions: Array) -> Array:
        _command(self.memory, actions, self.max_thrust, self._motor_lag, self._turning, self._slow, self.commands)
        return self.commands

    def step(self, policy: Policy, states: Array, targets: Array) -> Array:
        return self.command(policy(self.observe(states, targets)))

    def warm_up(self, policy: Policy) -> None:
        """Load the kernels now, so that the first tick of a flight is as quick as the rest."""
        self.step(policy, blocks(STATE, len(self.features)), blocks(TARGET, len(self.features)))
        self.reset(np.arange(len(self.features)))
