"""The paper's controller around its network: raw states in, body rates and thrust out."""

import numpy as np

from quadtool_bridge.autonomy.controller import ACTION_COUNT, THRUST_SPAN, TILT_RATE, YAW_RATE, Policy
from quadtool_bridge.autonomy.lanes import COMMAND, Array, blocks, columns, get, put
from quadtool_bridge.autonomy.reference import POINT, Reference
from quadtool_bridge.autonomy.vectors import G
from quadtool_sim.vehicle.euler import angles_in

FEATURES = (
    ("roll_pitch_yaw", 3, "rad", "NED"),
    ("rates", 3, "rad/s", "FRD"),
    ("position", 3, "m from where the vehicle was given this target", "NED"),
    ("velocity", 3, "m/s", "NED"),
    ("target_velocity", 3, "m/s", "NED"),
    ("target_position", 3, "m from there", "NED"),
    ("last_action", 4, "action", "FRD"),
)
FEATURE_COUNT = sum(width for _, width, _, _ in FEATURES)
ACTIONS = (
    ("tilt_rates", 2, f"{TILT_RATE:g} rad/s", "FRD"),
    ("yaw_rate", 1, f"{YAW_RATE:g} rad/s", "FRD"),
    ("thrust_beyond_gravity", 1, f"{THRUST_SPAN:.3f} m/s²", "FRD"),
)


class PaperLaw:
    """In place of a `ControlLaw`."""

    def __init__(self, count: int) -> None:
        self.memory = np.zeros((count, 6 + ACTION_COUNT), np.float32)
        self._origin, self._target, self.last_actions = np.hsplit(self.memory, [3, 6])
        self.commands = blocks(COMMAND, count)
        self.reset(np.arange(count))

    def reset(self, vehicles: Array) -> None:
        self._target[vehicles], self.last_actions[vehicles] = np.inf, 0

    def observe(self, states: Array, targets: Array) -> Array:
        count = len(self.memory)
        position, velocity, attitude, rates = np.hsplit(get(columns(states.copy()), count), [3, 6, 10])
        target = get(columns(targets), count)
        moved = (target[:, :3] != self._target).any(axis=1)
        self._origin[moved], self._target[:] = position[moved], target[:, :3]
        wanted = target[:, 3:6], self._target - self._origin
        return np.hstack([angles_in(attitude), rates, position - self._origin, velocity, *wanted, self.last_actions])

    def command(self, actions: Array) -> Array:
        self.last_actions[:] = actions
        put(columns(self.commands), actions * [TILT_RATE, TILT_RATE, YAW_RATE, THRUST_SPAN] + [0, 0, 0, G])
        return self.commands

    def step(self, policy: Policy, states: Array, targets: Array) -> Array:
        return self.command(policy(self.observe(states, targets)))


class Jumping(Reference):
    """The target is each plan's point at once, with no glide and no fence."""

    def step(self, states: Array) -> Array:
        put(self.targets["position"], self.plans[:, POINT])
        return self.targets
