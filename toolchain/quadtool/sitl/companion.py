"""The companion computer, simulated: the very runtime of `fly` in processes of its own, watched through its mail."""

import os
import signal
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.directive import Task
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.navigator import Intervention
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.autonomy.shield import CAUSES
from quadtool_bridge.bundle import Bundle, OnnxPolicy, Role
from quadtool_bridge.log.preamble import new_log
from quadtool_bridge.runtime.child import Child, Lifeline
from quadtool_bridge.runtime.clock import Timing
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.mail import Mail, text_of
from quadtool_bridge.runtime.mailbox import PROCESSES
from quadtool_bridge.runtime.onboard import started
from quadtool_bridge.runtime.orders import Orders, Wiring
from quadtool_bridge.runtime.supervisor import State


class _BreakablePolicy(OnnxPolicy):
    def __init__(self, graph: bytes, broken: Any) -> None:
        super().__init__(graph)
        self._broken = broken

    def bound(self, features: Array) -> Policy:
        sound = super().bound(features)
        return lambda given: sound(given) * np.float32(np.nan if self._broken.value else 1)


@dataclass(frozen=True)
class BreakableBundle(Bundle):
    broken: Any  # a shared flag; once it is set, the controller gives NaN

    def policy(self, role: Role) -> OnnxPolicy:
        return _BreakablePolicy(self.graph(role), self.broken)


def _run(lifeline: Lifeline, orders: Orders, wiring: Wiring, mail: Mail) -> None:
    os.setpgid(0, 0)  # so that a drill can signal all its processes, and no others
    with started(orders, wiring, mail) as runtime:
        runtime.fly(lifeline.holds)


class Companion(ExitStack):
    def __init__(self, orders: Orders, wiring: Wiring, breakable: bool) -> None:
        super().__init__()
        self.broken = PROCESSES.RawValue("b", 0)
        bundle = BreakableBundle(**vars(orders.bundle), broken=self.broken) if breakable else orders.bundle
        self._orders, self._wiring = replace(orders, bundle=bundle), wiring
        self.tick, self.step, self.timing = Tick(), Step(), Timing()
        self.events: list[tuple[float, str]] = []
        self.turned_home = np.inf
        self.changes: list[tuple[float, State]] = []  # of the supervisor's state
        self.interventions: list[Intervention] = []
        self.is_landing = False  # whether it has come down to where the autopilot takes over
        self.plans, self.began, self.logs = 0, np.inf, list[Path]()

    def start(self) -> None:
        self.mail, self.killed = Mail(), False
        self.logs.append(new_log(self._wiring.log.parent))
        wiring = replace(self._wiring, log=self.logs[-1])
        self.child = self.enter_context(Child("runtime", _run, self._orders, wiring, self.mail))

    def signal(self, kind: int) -> None:
        """To all its processes."""
        self.killed |= kind == signal.SIGKILL
        with suppress(ProcessLookupError):
            os.killpg(self.child.process.pid, kind)  # type: ignore[arg-type]

    @property
    def state(self) -> State:
        return State(int(self.tick.supervisor[0]))

    @property
    def phase(self) -> Phase:
        return Phase(int(self.tick.phase[0]))

    def cause_of_giving_up(self) -> str:
        """The first since it last flew. The later ones only follow from that."""
        since = takewhile(lambda text: not text.startswith("flying:"), (text for _, text in reversed(self.events)))
        *_, first = (text for text in since if text.startswith(("stopping:", "handing over:", "silent:")))
        return first.split(": ", 1)[1]

    def follow(self) -> None:
        """Catch up with its mail. The figures are of the time under way."""
        for time, values in self.mail.ticks.drain():
            before = self.state
            self.tick.load(values)
            self.changes += [(time, self.state)] * (self.state != before)
            self.turned_home = min(self.turned_home, time if self.tick.directive[0] == Task.HOME else np.inf)
            if self.phase == Phase.UNDER_WAY:
                self.began = min(self.began, time)
                self.timing.add(self.tick.work[0], self.tick.missed[0])
        for time, values in self.mail.plans.drain():
            self._note_plan(time, values)
        for letter in self.mail.events.drain():
            self.events.append((letter.time, text := text_of(letter)))
            self.is_landing |= text.endswith(Fault.LANDING.cause)

    def _note_plan(self, time: float, values: Array) -> None:
        step = self.step
        step.load(values)
        if self.phase == Phase.UNDER_WAY and time >= self.began:
            self.plans += 1
            if cause := CAUSES[int(step.cause[0])]:
                places = step.position.tolist(), step.wanted.tolist(), step.plan[VELOCITY].tolist()
                self.interventions.append(Intervention(time - self.began, cause, *places))
