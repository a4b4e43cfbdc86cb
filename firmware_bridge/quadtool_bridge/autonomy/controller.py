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
    STATE,
    TARGET,
    Array,
    Block,
    block_type,
    blocks,
    columns,
    from_rows,
    lanes_in,
    load,
    load4,
    only_lane,
    put,
    scratch,
    store,
    store4,
    to_rows,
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
    down_of,
    heading_of,
    lag_share,
    mix,
    norm,
    scale,
    sub,
    to_body,
    wrapped,
)
from quadtool_bridge.jit import inline, kernel
from quadtool_bridge.schema import Schema

Policy: TypeAlias = Callable[[Array], Array]  # rows of features to rows of actions in −1..1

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
NETWORK = block_type(features=FEATURE_COUNT, actions=ACTION_COUNT)

_fresh = blocks(MEMORY, 1)
_fresh["thrust_gain"], _fresh["lagged_thrust"] = 1.0, GRAVITY
FRESH_MEMORY = only_lane(_fresh).copy()


class ControlModel(Schema):
    """The little that the controller must know of an airframe."""

    max_thrust: PositiveFloat  # m/s²
    drag: NonNegativeFloat  # 1/s
    motor_lag: NonNegativeFloat  # s
    turning: float = Field(default=1.0, gt=0, le=1)  # scales the pace and the effort with which the heading is turned


CONSTANTS = np.dtype([(name, np.float32) for name in (*ControlModel.model_fields, "tick")])  # which is in seconds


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


@inline
def observe_lanes(memory: Block, state: Block, target: Block, lanes: int, constants: Block, out: Array) -> None:
    """`out` is (feature, lane)."""
    max_thrust, drag, turning, tick = constants.max_thrust, constants.drag, constants.turning, constants.tick
    for i in range(lanes):
        up = scale(down_of(load4(state.attitude, i)), -ONE)
        _estimate_disturbance(memory, i, load(state.velocity, i), up, drag, tick)
    for i in range(lanes):
        attitude, acceleration = load4(state.attitude, i), load(target.acceleration, i)
        needed = add_scaled(acceleration, load(state.velocity, i), drag)
        needed = sub(needed, add(load(memory.disturbance, i), (ZERO, ZERO, G)))
        thrust = norm(needed) + TINY
        direction = to_body(attitude, scale(needed, ONE / thrust))
        jerk = add_scaled(_target_jerk(memory, i, acceleration, tick), acceleration, drag)
        rates = clip_norm(scale(cross(direction, to_body(attitude, jerk)), ONE / thrust), TILT_RATE)
        memory.needed_rates[0, i], memory.needed_rates[1, i], _ = rates
        memory.needed_thrust[i], memory.started[i] = thrust, ONE
        store(out[6:], i, add(direction, (ZERO, ZERO, ONE)))
    for i in range(lanes):
        heading_error = wrapped(target.heading[i] - heading_of(load4(state.attitude, i)))
        strongest = max_thrust * memory.thrust_gain[i]
        # A laden vehicle has little thrust with which to stop a turn, and would swing past its heading again and again.
        ample = clip((strongest - G) / AMPLE_THRUST, HALF, ONE)
        fastest = YAW_RATE * ample * ample
        # About the thrust, which then keeps its direction.
        memory.needed_rates[2, i] = turning * clip(HEADING_GAIN * heading_error, -fastest, fastest)
        memory.yaw_rate[i] = state.rates[2, i]
        store(out[9:], i, sub(load(state.rates, i), load(memory.needed_rates, i)))
        out[12, i] = clip(heading_error, -ONE, ONE)
        out[13, i] = (clip((strongest - memory.needed_thrust[i]) / G, ZERO, ONE) - HALF) * norm(load(out[6:], i))
    for i in range(lanes):
        attitude, velocity_error = load4(state.attitude, i), sub(load(target.velocity, i), load(state.velocity, i))
        store(out, i, to_body(attitude, shrunk(sub(load(target.position, i), load(state.position, i)))))
        store(out[3:], i, to_body(attitude, clip_norm(velocity_error, F(12.0))))
        store4(out[14:], i, load4(memory.recent_actions, i))


@inline
def command_lanes(memory: Block, actions: Array, lanes: int, constants: Block, command: Block) -> None:
    """`actions` is (action, lane)."""
    max_thrust, turning, tick = constants.max_thrust, constants.turning, constants.tick
    thrust_share, action_share = lag_share(tick, THRUST_LAG + constants.motor_lag), lag_share(tick, F(0.04))
    for i in range(lanes):
        roll = clip(memory.needed_rates[0, i] + TILT_RATE * actions[0, i], -TILT_RATE, TILT_RATE)
        pitch = clip(memory.needed_rates[1, i] + TILT_RATE * actions[1, i], -TILT_RATE, TILT_RATE)
        thrust = (memory.needed_thrust[i] + THRUST_SPAN * actions[3, i]) / memory.thrust_gain[i]
        # PX4's mixer pays for yaw with thrust, so a turn gets only what lifting and tilting leave over.
        spare = (max_thrust - thrust) / AMPLE_THRUST - F(0.2) * math.sqrt(roll * roll + pitch * pitch)
        lead = clip(spare, YAW_LEAD[0], turning * YAW_LEAD[1])
        yaw = memory.needed_rates[2, i] + turning * YAW_TRIM * actions[2, i]
        yaw = clip(clip(yaw, memory.yaw_rate[i] - lead, memory.yaw_rate[i] + lead), -YAW_RATE, YAW_RATE)
        store(command.rates, i, (roll, pitch, yaw))
        command.thrust[i] = thrust = clip(thrust, MIN_THRUST, max_thrust)
        memory.lagged_thrust[i] += thrust_share * (thrust - memory.lagged_thrust[i])
    for k in range(ACTION_COUNT):
        for i in range(lanes):
            memory.recent_actions[k, i] += action_share * (actions[k, i] - memory.recent_actions[k, i])


@kernel
def _observe(memories: Array, states: Array, targets: Array, constants: Array, features: Array) -> None:
    network = scratch(NETWORK)
    for b in range(len(memories)):
        observe_lanes(memories[b], states[b], targets[b], lanes_in(b, len(features)), constants[0], network.features)
        to_rows(network.features, features, b)


@kernel
def _command(memories: Array, actions: Array, constants: Array, commands: Array) -> None:
    network = scratch(NETWORK)
    for b in range(len(memories)):
        from_rows(network.actions, actions, b)
        command_lanes(memories[b], network.actions, lanes_in(b, len(actions)), constants[0], commands[b])


class ControlLaw:
    """The controllers of `count` vehicles. Each tick is one `observe` and one `command`."""

    def __init__(self, model: ControlModel, count: int = 1, hz: int = CONTROL_HZ) -> None:
        self.constants = np.array([(*model.model_dump().values(), 1 / hz)], CONSTANTS)
        self.memory = blocks(MEMORY, count)
        self.features = np.zeros((count, FEATURE_COUNT), np.float32)
        self.commands = blocks(COMMAND, count)
        columns(self.memory)[:] = FRESH_MEMORY[:, None]

    def reset(self, vehicles: Array) -> None:
        put(columns(self.memory), FRESH_MEMORY, vehicles)

    def observe(self, states: Array, targets: Array) -> Array:
        _observe(self.memory, states, targets, self.constants, self.features)
        return self.features

    def command(self, actions: Array) -> Array:
        _command(self.memory, np.ascontiguousarray(actions, np.float32), self.constants, self.commands)
        return self.commands

    def step(self, policy: Policy, states: Array, targets: Array) -> Array:
        return self.command(policy(self.observe(states, targets)))

    def warm_up(self, policy: Policy) -> None:
        """Load the kernels now, so that the first tick of a flight is as quick as the rest."""
        self.step(policy, blocks(STATE, len(self.features)), blocks(TARGET, len(self.features)))
        self.reset(np.arange(len(self.features)))
