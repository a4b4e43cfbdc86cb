"""Starting the runtime's three processes, and ticking until the flight is over."""

import gc
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from quadtool_bridge.autonomy.lanes import CONTROL_HZ
from quadtool_bridge.autonomy.px4_tracking import Px4Tuning
from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.files import validate
from quadtool_bridge.link import conversation
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.log.preamble import preamble_for
from quadtool_bridge.log.recorder import record
from quadtool_bridge.runtime.child import Child
from quadtool_bridge.runtime.clock import Ticker
from quadtool_bridge.runtime.loop import ControlLoop
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.odometry import read_odometry
from quadtool_bridge.runtime.orders import Orders, Wiring
from quadtool_bridge.runtime.planning import plan_for_ever
from quadtool_bridge.runtime.service import notify

SIH_AIRFRAMES = 1100, 10040  # SYS_AUTOSTART
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
UNHEARD = 3.0  # s after which PX4 is taken to be switched off


class Runtime:
    def __init__(self, orders: Orders, wiring: Wiring, mail: Mail, loop: ControlLoop, children: list[Child]) -> None:
        self.orders, self.wiring, self.mail, self.loop = orders, wiring, mail, loop
        self._children, self._ticker, self.ticks = children, Ticker(), 0

    def tick(self) -> None:
        self.loop.step(self._ticker.wait())
        self.ticks += 1
        if self.ticks % (CONTROL_HZ // 5) == 0:
            notify("WATCHDOG=1")
            for child in () if self._is_needed() else self._children:
                child.require_alive()

    def _is_needed(self) -> bool:
        """Without the odometry that it forwards, PX4 could not hold the vehicle, nor the pilot fly it in Position."""
        autopilot = self.loop.autopilot
        forwards = self.orders.conduct.external and autopilot.armed and time.monotonic() - autopilot.heard < UNHEARD
        return self.loop.supervisor.in_control or forwards

    def fly(self, wanted: Callable[[], bool] = lambda: True) -> None:
        """Until it is not needed, and the vehicle has disarmed after flying, or a signal or a new mission has come."""
        loop, was_armed = self.loop, False

        def stop(*_: object) -> None:
            loop.stopping = True

        previous = {kind: signal.signal(kind, stop) for kind in STOP_SIGNALS}
        notify("READY=1")
        loop.cleared, self._ticker = True, Ticker()
        try:
            while self._is_needed() or not (
                loop.stopping or (not loop.autopilot.armed and (was_armed or loop.has_old_mission))
            ):
                self.tick()
                was_armed |= loop.autopilot.armed
                loop.stopping |= self.ticks % (CONTROL_HZ // 5) == 0 and not wanted()
        finally:
            with suppress(FlightError):  # whatever has gone wrong, PX4 is not left with our last command
                loop.abandon()
            notify("STOPPING=1")
            for kind, handler in previous.items():
                signal.signal(kind, handler)


@contextmanager
def started(
    orders: Orders, wiring: Wiring, mail: Mail, meanwhile: Callable[[Autopilot], None] = lambda _: None
) -> Iterator[Runtime]:
    """`meanwhile` may talk to the autopilot while the planner loads. No setpoint has been sent yet."""
    with ExitStack() as stack:
        autopilot = stack.enter_context(closing(Autopilot.open(wiring.autopilot, wiring.key)))
        children = []
        if wiring.odometry:
            children.append(stack.enter_context(Child("odometry reader", read_odometry, wiring.odometry, mail)))
            children[0].wait_until_ready(autopilot.wait)
        if not orders.conduct.learned:
            conversation.find(autopilot, wiring.autopilot)
            orders = orders.with_conduct(px4=_tuning(autopilot))
        if orders.plans:
            children.append(stack.enter_context(Child("planner", plan_for_ever, orders, wiring, mail)))
        helm = orders.helm(0.0)  # loads the kernels while the first heartbeat is on its way
        conversation.find(autopilot, wiring.autopilot)
        conversation.request_streams(autopilot)
        helm.thrust_curve = curve = _thrust_curve(autopilot, orders)
        conversation.read_parameters(autopilot, ["BAT_LOW_THR"])
        logger = stack.enter_context(Child("logger", record, wiring.log, preamble_for(orders, curve), mail))
        meanwhile(autopilot)
        for child in *children, logger:
            child.wait_until_ready(autopilot.wait)
        gc.freeze()  # a full collection would outlast a tick
        stack.callback(gc.unfreeze)
        yield Runtime(orders, wiring, mail, ControlLoop(autopilot, orders, helm, mail), children)


def _tuning(autopilot: Autopilot) -> Px4Tuning:
    return validate(conversation.read_parameters(autopilot, Px4Tuning.model_fields), Px4Tuning, "PX4's parameters")


def _thrust_curve(autopilot: Autopilot, orders: Orders) -> float:
    """SIH's thrust is linear whatever the bundle's airframe, and THR_MDL_FAC undoes that much of a curve."""
    names = "SYS_AUTOSTART", "THR_MDL_FAC"
    if len(values := conversation.read_parameters(autopilot, names)) < len(names):
        raise InputError("the autopilot has no THR_MDL_FAC: is it a multicopter?")
    curve = 0.0 if values["SYS_AUTOSTART"] in SIH_AIRFRAMES else orders.bundle.manifest.thrust_curve
    return min(max(curve - values["THR_MDL_FAC"], 0.0), 1.0)
