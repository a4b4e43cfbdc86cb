"""The state machine that decides who flies. It does no I/O."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from quadtool_bridge.link.mavlink import Mode, mode_name
from quadtool_bridge.runtime.faults import Fault, Response

LANDS_FIRST = Fault.LANDING, Fault.ODOMETRY_LOST, Fault.ODOMETRY_AT_ODDS
AT_REST, LONGEST_STOP = 0.4, 2.5  # m/s; s
SAFE_MODES = Mode.HOLD, Mode.POSITION, Mode.LAND  # in the order tried. Never Return, which flies blind
LANDING_MODES = Mode.LAND, Mode.HOLD, Mode.POSITION
MODE_PATIENCE, MODE_RETRY = 0.5, 0.1  # s
JUST_REPORTED = 0.02  # s; had the report of a takeover been lost, a request on older news would undo it
BLIND_LEVELLING = 0.08  # s for which setpoints still go to a PX4 that cannot be heard


class State(IntEnum):
    SILENT = 0  # sends nothing, since a setpoint could draw PX4 back into Offboard
    READY = 1  # streams a hold, which PX4 ignores but needs before it allows the switch
    FLYING = 2
    BRAKING = 3
    STOPPING = 4
    HANDING_OVER = 5


class Situation(NamedTuple):
    now: float
    faults: list[Fault]
    mode: int
    intended_mode: int | None
    mode_age: float  # s since those were reported
    heard: bool  # whether PX4 is being heard
    airborne: bool
    speed: float
    unsteady: str | None  # why this is no hover to take over


class Supervisor:
    def __init__(self, announce: Callable[[State, str], None], shadow: bool = False, external: bool = False) -> None:
        """With an `external` position there is no global one, and PX4 would refuse Hold."""
        self._announce, self._shadow = announce, shadow
        self._safe_modes, self._landing_modes = (
            tuple(mode for mode in modes if not (external and mode == Mode.HOLD))
            for modes in (SAFE_MODES, LANDING_MODES)
        )
        self.state, self._since, self._asked = State.SILENT, 0.0, 0.0
        self.request: Mode | None = None  # to be sent in this tick
        self._modes = self._safe_modes
        self._rules = self._silent, self._ready, self._flying, self._flying, self._stopping, self._handing_over

    @property
    def in_control(self) -> bool:
        return self.state >= State.FLYING

    @property
    def is_navigating(self) -> bool:
        return self.state in (State.FLYING, State.BRAKING)

    def step(self, s: Situation) -> None:
        self.request, faults = None, s.faults
        if self.in_control and not (s.mode == s.intended_mode == Mode.OFFBOARD and s.airborne):
            faults = [Fault.LEFT_OFFBOARD]
        worst = max(faults, key=lambda fault: fault.response) if faults else None
        if self.state and worst and worst.response == Response.YIELD:
            left = worst == Fault.LEFT_OFFBOARD
            self._enter(State.SILENT, s, f"{worst.cause} for {mode_name(s.mode)}" if left else worst.cause)
        else:
            self._rules[self.state](s, worst)

    def _silent(self, s: Situation, worst: Fault | None) -> None:
        current = s.heard and not (worst and worst.response >= Response.LEVEL)
        if current and s.intended_mode not in (None, Mode.OFFBOARD) and not self._shadow:
            self._enter(State.READY, s, "switch to Offboard in a steady hover")

    def _ready(self, s: Situation, worst: Fault | None) -> None:
        self._modes = self._safe_modes
        if not s.heard or s.intended_mode is None:
            self._enter(State.SILENT, s, "PX4 is not heard")
        elif s.intended_mode == Mode.OFFBOARD:
            if s.mode != Mode.OFFBOARD or not s.airborne:
                self._enter(State.SILENT, s, "Offboard was chosen on the ground, or during a failsafe")
            elif refusal := worst.cause if worst else s.unsteady:
                self._hand_over(s, f"control is refused: {refusal}")
            else:
                self._enter(State.FLYING, s, "the pilot switched to Offboard")

    def _flying(self, s: Situation, worst: Fault | None) -> None:
        if not worst:
            self._enter(State.FLYING, s, "the fault has ended")
        elif worst.response == Response.LEVEL:
            self._hand_over(s, worst.cause)
        else:
            self._modes = self._landing_modes if set(s.faults) & set(LANDS_FIRST) else self._safe_modes
            self._enter(State.BRAKING if worst.response == Response.BRAKE else State.STOPPING, s, worst.cause)

    def _stopping(self, s: Situation, worst: Fault | None) -> None:
        if worst and worst.response == Response.LEVEL:
            self._hand_over(s, worst.cause)
        elif (s.speed < AT_REST or s.now - self._since > LONGEST_STOP) and s.mode_age < JUST_REPORTED:
            self._hand_over(s, "the vehicle has stopped" if s.speed < AT_REST else "the vehicle does not stop")

    def _handing_over(self, s: Situation, _: Fault | None) -> None:
        """A mode is asked for again only while PX4 is heard: unheard, the pilot may have taken over."""
        tried = int((s.now - self._since) / MODE_PATIENCE)
        if tried >= len(self._modes) or (not s.heard and s.now - self._since > BLIND_LEVELLING):
            self._enter(State.SILENT, s, "PX4 confirmed no mode, so its offboard-loss action applies")
        elif s.heard and s.now - self._asked > MODE_RETRY:
            self.request, self._asked = self._modes[tried], s.now

    def _hand_over(self, s: Situation, cause: str) -> None:
        self._enter(State.HANDING_OVER, s, cause)
        self.request, self._asked = self._modes[0], s.now

    def _enter(self, state: State, s: Situation, cause: str) -> None:
        if state != self.state:
            self.state, self._since = state, s.now
            self._announce(state, cause)
