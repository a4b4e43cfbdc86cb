"""The phases of a flight. PX4 takes off and lands; between the two, the pilot flies."""

import math
from collections.abc import Callable

import numpy as np

from quadtool_bridge.autonomy.guide import ENDINGS, MAPPED
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, TARGET, Array, blocks, only_lane
from quadtool_bridge.autonomy.navigator import Briefing, Intervention
from quadtool_bridge.autonomy.reference import HOLDS, PLAN_WIDTH, POINT, VELOCITY, Envelope, Reference
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.autonomy.shield import CAUSES
from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.mavlink import Mode, mavlink, mode_name
from quadtool_bridge.runtime.pilot import Pilot, TakenOverError
from quadtool_bridge.runtime.planning import CAUSE, ENDING, WANTED, Mailboxes

RETRY_TICKS = CONTROL_HZ // 2
CLIMB_RATE = 1.5  # m/s
THROTTLE_TICKS = int(1.5 * CONTROL_HZ)  # of steady hover, over which the throttle is averaged
PLAN_STALE = 0.3  # s after its scan, at which a plan gives way to braking
PLAN_LOST = 3.0  # s


def insist(
    pilot: Pilot,
    request: Callable[[], None],
    done: Callable[[], bool],
    seconds: float,
    meanwhile: Callable[[], None] = lambda: None,
) -> bool:
    """Repeat a request until it shows its effect, or the time is up."""
    for tick, _ in enumerate(pilot.ticks(seconds)):
        meanwhile()
        if done():
            return True
        if tick % RETRY_TICKS == 0:
            request()
    return False


def target_at(position: Array, heading: float) -> Array:
    target = blocks(TARGET, 1)
    target["position"][0, :, 0], target["heading"][0, 0] = position, heading
    return target


def arm(pilot: Pilot) -> None:
    """Setpoints come first: after an earlier flight PX4 is still in Offboard, and is not armable without them."""
    autopilot = pilot.autopilot
    steps = (
        (lambda: None, lambda: autopilot.armable and bool(autopilot.state), 60, "did not pass its pre-arm checks"),
        (
            lambda: autopilot.request_mode(Mode.OFFBOARD),
            lambda: autopilot.mode == Mode.OFFBOARD,
            5,
            "did not enter Offboard",
        ),
        (lambda: autopilot.request_arming(True), lambda: autopilot.armed, 15, "refused to arm"),
    )
    for request, done, seconds, failure in steps:
        if not insist(pilot, request, done, seconds, autopilot.send_stop):
            raise FlightError(f"the autopilot {failure} within {seconds} s")


def take_off(pilot: Pilot, start: Array, heading: float) -> float:
    """Climb to `start` under PX4's own controller, and return the throttle at which it hovers there."""
    target = target_at(start, heading)
    throttles: list[float] = []
    for time in pilot.ticks(30 - start[2] / CLIMB_RATE):
        target["position"][0, 2, 0] = max(-CLIMB_RATE * time, start[2])
        pilot.steer(target)
        steady = abs(pilot.values[2] - start[2]) < min(0.5, -start[2] / 2) and abs(pilot.values[5]) < 0.3
        throttles = [*throttles, pilot.autopilot.throttle] if steady else []
        if len(throttles) == THROTTLE_TICKS:
            hover = float(np.mean(throttles[THROTTLE_TICKS // 3 :]))
            if not 0.05 < hover < 0.95:
                raise FlightError(f"the vehicle hovers at a throttle of {hover:.2f}, which leaves no room to steer")
            return hover
    raise FlightError("the take-off did not end in a steady hover")


def hold(pilot: Pilot, target: Array, seconds: float) -> None:
    for _ in pilot.ticks(seconds):
        pilot.steer(target)


def settle(pilot: Pilot, target: Array) -> None:
    """Hold until the vehicle has been on the target for half a second, or for as long as that can be worth waiting."""
    since = 0.0
    for time in pilot.ticks(6):
        pilot.steer(target)
        if math.dist(pilot.values[:3], only_lane(target)[:3]) > 0.08:
            since = time
        if time - since > 0.5:
            return


class Navigation:
    """The control loop's half of navigating: it adopts plans as they come, and glides the target along them."""

    def __init__(self, envelope: Envelope, briefing: Briefing, heading: float, mail: Mailboxes | None) -> None:
        """With no `mail` there is no planner, and the target goes straight to the goal."""
        self._reference, self._mail = Reference(envelope), mail
        self._goal, self._explores = briefing.errand.goal, briefing.explores
        self._reference.step(blocks(STATE, 1))  # loads the kernel
        self._reference.reset(0, briefing.errand, heading)
        self.plans = 0
        self.interventions: list[Intervention] = []
        self.ending: str | None = None  # why the navigator has nowhere left to fly

    def fly(self, pilot: Pilot, seconds: float) -> bool:
        """Whether the vehicle arrived in time, or mapped the place."""
        plan = self._reference.plans[0]
        began = planned = pilot.ticker.now
        if not self._mail:
            plan[POINT] = self._goal
        for _ in pilot.ticks(seconds):
            if self._mail and (letter := self._mail.plans.take()) and np.isfinite(letter.values).all():
                self._adopt(letter.values, letter.time - began, pilot)
                planned = letter.time
            if self._mail and pilot.ticker.now - planned > PLAN_STALE:
                self._reference.brake()
            pilot.steer(self._reference.step(pilot.state))
            if self._mail and pilot.ticker.now - planned > PLAN_LOST:
                raise FlightError(f"no plan for {PLAN_LOST} s: the LiDAR or the planner has stopped")
            if self._mail:
                self._mail.states.post(pilot.values, pilot.autopilot.state_time)
            if self.ending:
                return self.ending == MAPPED
            at_goal = (
                math.dist(pilot.values[:3], self._goal) < GOAL_RADIUS and math.dist(plan[POINT], self._goal) < 0.01
            )
            if plan[HOLDS] and at_goal and not self._explores:
                return True
        return False

    def _adopt(self, letter: Array, time: float, pilot: Pilot) -> None:
        self._reference.plans[0], self.plans = letter[:PLAN_WIDTH], self.plans + 1
        self.ending = ENDINGS[int(letter[ENDING])]
        if cause := CAUSES[int(letter[CAUSE])]:
            places = pilot.values[:3].tolist(), letter[WANTED].tolist(), letter[VELOCITY].tolist()
            self.interventions.append(Intervention(float(time), cause, *places))

    def stop(self, pilot: Pilot) -> None:
        """Come to rest: on the goal if it was reached, else wherever braking ends."""
        self._reference.brake()
        for _ in pilot.ticks(2.5):
            pilot.steer(self._reference.step(pilot.state))


def land(pilot: Pilot) -> None:
    """Have PX4 brake, land where it stops and disarm. Needs no estimate of ours, and yields to a takeover."""
    autopilot = pilot.autopilot

    def on_ground() -> bool:
        return autopilot.newest["EXTENDED_SYS_STATE"].landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND

    def brake() -> None:
        if autopilot.intended_mode not in (Mode.OFFBOARD, Mode.LAND):
            raise TakenOverError(f"the autopilot was switched to {mode_name(autopilot.intended_mode)}")
        autopilot.send_stop()

    brake()
    insist(pilot, lambda: None, lambda: math.hypot(*pilot.values[3:6]) < 0.5, 3, brake)
    if not insist(pilot, lambda: autopilot.request_mode(Mode.LAND), lambda: autopilot.mode == Mode.LAND, 3, brake):
        raise FlightError("the autopilot did not confirm Land")
    if not insist(pilot, lambda: None, on_ground, 60 + 2 * abs(pilot.values[2])):
        raise FlightError("the vehicle did not land")
    if not insist(pilot, lambda: autopilot.request_arming(False), lambda: not autopilot.armed, 10):
        raise FlightError("the autopilot did not disarm")
