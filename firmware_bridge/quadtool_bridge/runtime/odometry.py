"""Passing external odometry on to PX4, and noticing when that fails."""

import math
from contextlib import closing

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, quaternion, vector, write, write4
from quadtool_bridge.autonomy.vectors import add_scaled, scale, turned
from quadtool_bridge.jit import kernel
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.mail import Mail, post_text
from quadtool_bridge.runtime.mailbox import Letter
from quadtool_bridge.sensors.returns import BadSweep
from quadtool_bridge.sensors.sources import open_poses

INTERVAL = 0.06  # s between poses at least; more would crowd the telemetry radio that PX4 passes them on to
OLDEST, LOST = 0.2, 0.35  # s: of a pose on arrival; with no sound one
JUMP, TURN_JUMP = 0.5, math.radians(20)  # m; PX4 would reject a larger step for seconds, unless it is called a reset
ASTRAY, ASKEW, AT_ODDS = 0.7, math.radians(12), 1.0  # m and rad between the pose and PX4's estimate, for so many s


def read_odometry(lifeline: Lifeline, url: str, mail: Mail) -> None:
    """A process of its own, since the pilot needs it whatever becomes of the planner."""
    with closing(open_poses(url)) as source:
        while lifeline.holds():
            try:
                if pose := source.read(0.1):
                    post_text(mail.odometry_frame, pose.frame)
                    mail.odometry.post([*pose.position, *pose.attitude], pose.time)
            except BadSweep as error:
                post_text(mail.odometry_faults, str(error))


@kernel
def later(pose: Array, state: Array, seconds: float) -> Array:
    """By the velocity and the rates of a state."""
    result = np.empty(7)
    write(result, 0, add_scaled(vector(pose), vector(state[3:]), seconds))
    write4(result[3:], turned(quaternion(pose[3:]), scale(vector(state[10:]), seconds)))
    return result


def _differ(pose: Array, other: Array, metres: float, angle: float) -> bool:
    return bool(math.dist(pose[:3], other[:3]) > metres or abs(pose[3:] @ other[3:]) < math.cos(angle / 2))


def _jumps(before: Letter, pose: Letter, state: Array) -> bool:
    gap = pose.time - before.time
    return gap < 1 and _differ(pose.values, later(before.values, state, gap), JUMP, TURN_JUMP)


class Odometry:
    """PX4 stamps a pose as it arrives, so each is first brought up to date."""

    def __init__(self, autopilot: Autopilot, mail: Mail) -> None:
        self._autopilot, self._mail, self._resets = autopilot, mail, 0
        self._last = self._passed = Letter(-math.inf, later(np.ones(7), np.zeros(13), 0.0))  # which loads the kernel
        self._read = self._sent = self._agreed = -math.inf

    def faults(self, now: float) -> list[Fault]:
        if now - self._sent > LOST:
            return [Fault.ODOMETRY_LOST]
        return [Fault.ODOMETRY_AT_ODDS] if now - self._agreed > AT_ODDS else []

    def forward(self, now: float) -> None:
        if now - self._read < INTERVAL or not (letter := self._mail.odometry.take()):
            return
        state, pose = np.array(self._autopilot.estimate.state or [0.0] * 13), Letter(letter.time, letter.values.copy())
        present, estimate = later(pose.values, state, now - pose.time), np.concatenate([state[:3], state[6:10]])
        before, self._last, self._read = self._last, pose, now
        flies = self._autopilot.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
        jumped = _jumps(self._passed, pose, state)
        doubts = (
            (now - pose.time > OLDEST, f"its pose is {now - pose.time:.2f} s old"),
            # Motion capture repeats its last pose while it cannot see the markers, or mistakes one for another.
            (flies and (pose.values == before.values).all(), "its pose is frozen"),
            (flies and _differ(present, estimate, math.inf, TURN_JUMP) and self._agreed > 0, "its attitude has jumped"),
            (jumped and _jumps(before, pose, state), "its position jumps about"),  # PX4 takes a reset on trust
        )
        if doubt := next((text for shows, text in doubts if shows), None):
            return post_text(self._mail.odometry_doubts, doubt)
        self._passed, self._sent, self._resets = pose, now, self._resets + jumped
        self._autopilot.send_pose(present.tolist(), self._resets)
        if not _differ(present, estimate, ASTRAY, ASKEW):
            self._agreed = now
