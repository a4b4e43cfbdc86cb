"""From a tick's state and plan to its command. It has no other input, so a log's ticks can be run through it again."""

import math
from collections.abc import Callable

import numpy as np

from quadtool_bridge.autonomy.command_limits import Limits, limit_command
from quadtool_bridge.autonomy.controller import ControlLaw, ControlModel, Policy
from quadtool_bridge.autonomy.lanes import STATE, Array, blocks, only_lane
from quadtool_bridge.autonomy.px4_tracking import FeedForward, Px4Tuning
from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.autonomy.reference import HEADING, POINT, Envelope, Reference
from quadtool_bridge.autonomy.throttle import max_thrust_for
from quadtool_bridge.autonomy.vectors import GRAVITY, F

NO_FENCE = np.array([[-1e9] * 3, [1e9] * 3])


class Helm:
    def __init__(
        self,
        policy_for: Callable[[Array], Policy],
        model: ControlModel,
        curve: float,
        envelope: Envelope,
        limits: Limits,
        fence: Array,
        glides: bool = True,
        px4: Px4Tuning | None = None,
    ) -> None:
        """`policy_for` gets the array of features. Unless it glides, the target jumps to each plan's point."""
        self._law, self._reference = ControlLaw(model), Reference(envelope)
        self._policy, self._max_thrust = policy_for(self._law.features), self._law.constants["max_thrust"]
        self.thrust_curve, self._max_tilt, self._fence, self._glides = (
            curve,
            F(math.radians(limits.tilt)),
            fence,
            glides,
        )
        self._feed_forward = px4 and FeedForward(px4, model, (2,))
        self._state = blocks(STATE, 1)
        self._state_values, self._target = only_lane(self._state), only_lane(self._reference.targets)
        self._engagement, self._shift = -1.0, [0.0] * 4
        rehearsal = Tick()  # loads the kernels, so that the first real tick is as quick as the rest
        rehearsal.attitude[0], rehearsal.hover_throttle[0], rehearsal.engagement[0] = 1, 0.5, -2
        self.step(rehearsal)

    def step(self, tick: Tick) -> None:
        """Fill in the tick's target and command."""
        law, reference = self._law, self._reference
        self._state_values[:] = tick.state
        if tick.engagement[0] != self._engagement:
            self._engage(tick)
        if (shift := tick.shift.tolist()) != self._shift:
            self._target[[0, 1, 2, 9]] += np.subtract(shift, self._shift)
            self._shift = shift
        reference.plans[0] = tick.plan
        if tick.stopping[0]:  # after a jump of the estimate the fence may be anywhere, and must not draw the vehicle
            reference.plans[0], reference.fences[0] = 0, NO_FENCE
            reference.plans[0, HEADING] = self._target[9]
        if self._glides:
            reference.step(self._state)
        else:
            self._target[:] = *tick.plan[POINT], 0, 0, 0, 0, 0, 0, tick.plan[HEADING]
        commands = law.step(self._policy, self._state, reference.targets)
        limit_command(
            self._state, law.memory, commands, self._max_tilt, self._max_thrust[0], F(self.thrust_curve), tick.command
        )
        tick.target[:], level = self._target, self._target[6:8]
        tick.push[:] = self._feed_forward.step(self._target[3:5], level) if self._feed_forward else level

    def _engage(self, tick: Tick) -> None:
        """Go on from the hover just as it is: at its throttle, and leaning into the wind."""
        self._engagement, self._shift = float(tick.engagement[0]), tick.shift.tolist()
        law, thrust = self._law, GRAVITY / math.sqrt(1 - tick.lean @ tick.lean)
        law.reset(np.arange(1))
        self._max_thrust[0] = max_thrust_for(tick.hover_throttle[0], F(self.thrust_curve)) * thrust / GRAVITY
        law.memory["disturbance"][0, :2, 0], law.memory["lagged_thrust"][0, 0] = -thrust * tick.lean, thrust
        self._target[:] = *tick.position, *tick.velocity, 0, 0, 0, tick.plan[HEADING]
        self._reference.fences[0] = self._fence
        if self._feed_forward:
            self._feed_forward.last[:] = 0
