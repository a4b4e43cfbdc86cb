"""The planner's task: follow a route to its goal, touching nothing, over a frozen controller and with no shield."""

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, Array, get
from quadtool_bridge.autonomy.perception import FEATURE_SCALE
from quadtool_bridge.autonomy.planner import ACTION_COUNT
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.tasks.errands import Errands, training_pool
from quadtool_sim.variant import FLIGHT, Variant

WORLDS = 640
MARGIN = 0.06  # m; training counts a miss this near as a collision
COMFORT = 0.5  # m of clearance below which closeness costs
REVERSALS = 0.003  # of the route, in each step; on board, a dead end does that

# An action shows in the vehicle's motion only steps later, so most of the reward judges the commanded velocity at once:
# by its speed along the opening, and by the clearance that holding it would leave.
FORESIGHT = np.linspace(0.15, 1.0, 6, dtype=np.float32)  # s
VELOCITY_LAG = 0.4  # s
FORESEEN_COMFORT, COMFORT_TIME = 0.1, 0.06  # it is so many m, and so many s of the speed
OPENING_REWARD, PROGRESS_REWARD = 0.065, 0.035  # for a step at top speed
MOVING_REWARD, CRAWL = 0.02, 0.35  # for a step at this share of it or more, so that a tight place is no reason to stop
ARRIVAL_REWARD = 2.0  # about what flying on for ever would earn
COLLISION_COST, DANGER_COST, CLOSENESS_COST = 3.0, 0.4, 0.05
JITTER_COST, CLIMB_COST = 0.2, 0.4


class Navigate(Errands):
    """Rewards and costs are for a step of 0.1 s. The last column of an observation is the true closeness."""

    feature_scale = FEATURE_SCALE
    action_count = ACTION_COUNT

    def __init__(
        self,
        airframe: Airframe,
        sensor: Sensor,
        controller: Policy,
        count: int,
        seed: int,
        variant: Variant = FLIGHT,
    ) -> None:
        pool = training_pool("training", variant.training_worlds or WORLDS, airframe.radius, seed, all_blind=False)
        super().__init__(airframe, sensor, controller, count, seed, variant, pool, len(self.feature_scale) + 1)
        self._speed = airframe.envelope.speed

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        progress, flying, share = self.planner.progress, ~self.ended, self._step_share
        aim = progress["aim"] / (np.linalg.norm(progress["aim"], axis=1, keepdims=True) + 1e-6)
        last, commanded = self._command(actions)
        along_opening = (commanded * progress["opening"]).sum(axis=1) / self._speed
        danger = self._danger(commanded)
        positions, room = self.flights.fly(self.planner.plans)
        room = np.where(flying, room.min(axis=0), np.inf)
        collided = self._collided(room) & flying
        self._restart_and_sense(rng)
        terminated, truncated = self._endings(collided)

        pace = ((positions[-1] - positions[0]) * aim).sum(axis=1) * CONTROL_HZ / (len(positions) - 1)
        closeness = np.maximum(1 - room / COMFORT, 0) ** 2
        self.observations[:, -1], self.figures["pace"] = 2 * closeness, (pace * flying).mean()
        off_slope = commanded[:, 2] - aim[:, 2] * np.linalg.norm(commanded, axis=1)
        gain = share * self._variant.progress_weight
        rewards = gain * OPENING_REWARD * along_opening + gain * PROGRESS_REWARD * pace / self._speed
        rewards += share * MOVING_REWARD * np.clip(along_opening / CRAWL, 0, 1)
        rewards += np.where(collided, -COLLISION_COST, self._variant.progress_weight * ARRIVAL_REWARD * self.succeeded)
        rewards -= share * (DANGER_COST * danger + CLOSENESS_COST * closeness)
        jitter = np.square(commanded - last).sum(axis=1)
        rewards -= share * (JITTER_COST * jitter + CLIMB_COST * off_slope**2) / self._speed**2
        return rewards * flying, terminated, truncated

    def _command(self, actions: Array) -> tuple[Array, Array]:
        """Make the plans. Returns the velocities to judge: those of the step before, and of this one."""
        last = self.planner.progress["command"].copy()
        return last, self.planner.plan(self.planner.velocities(actions))[:, VELOCITY]

    def _collided(self, room: Array) -> Array:
        return room < MARGIN

    def _danger(self, commanded: Array) -> Array:
        """From 0 to 2, and higher the sooner that holding these velocities would come too close."""
        position, velocity = (get(self.flights.fleet.truth[name], len(commanded)) for name in ("position", "velocity"))
        t = FORESIGHT[:, None, None]
        foreseen = position + commanded * t - (velocity - commanded) * VELOCITY_LAG * np.expm1(-t / VELOCITY_LAG)
        least_room = np.minimum.accumulate(self.flights.room_at(foreseen, FORESIGHT))
        comfort = FORESEEN_COMFORT + COMFORT_TIME * np.linalg.norm(commanded, axis=1)
        return np.clip(1 - least_room / comfort, 0, 2).mean(axis=0)

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        for vehicle in np.flatnonzero(rng.random(len(self.ended)) < REVERSALS * self._step_share).tolist():
            flight = self.planner.progress[vehicle]
            if flight["remaining"] > 5 and self.flights.times[vehicle] > 4:
                self.planner.follow(vehicle, np.vstack([flight["position"], flight["corners"][flight["leg"] :: -1]]))
                self._nearest[vehicle] = np.inf
        super()._restart_and_sense(rng)
