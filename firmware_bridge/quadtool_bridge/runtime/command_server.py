"""Serving clients, in the planner's process: it has the map, and a client cannot delay a tick from there."""

import math
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.directive import Directive, Task
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.command_protocol import LONGEST_LINE, SILENCE, Reply, Request, Status
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import parse_json
from quadtool_bridge.link.estimate import heading_in
from quadtool_bridge.mission.placing import misfit
from quadtool_bridge.ports import bound
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.dispatch import LATEST
from quadtool_bridge.runtime.mail import Mail, text_of
from quadtool_bridge.runtime.orders import Orders

TASKS = {"goto": Task.GOTO, "hold": Task.HOLD, "resume": Task.ERRAND, "return_home": Task.HOME, "land": Task.LAND}
MOST_CLIENTS = 8
PAUSE = 0.002  # s after each request, so that a flood leaves the planner its time


class CommandServer:
    def __init__(self, address: tuple[str, int], orders: Orders, mail: Mail, known: Callable[[], OccupancyMap]) -> None:
        self._orders, self._mail, self._known = orders, mail, known
        self._listener = bound(socket.SOCK_STREAM, address)
        self._listener.listen()
        self._lock, self._places = threading.Lock(), threading.Semaphore(MOST_CLIENTS)
        self._commander: socket.socket | None = None  # whose command is in force
        threading.Thread(target=self._accept, name="commands", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # which ends the wait for a client
        self._listener.close()

    def _accept(self) -> None:
        while self._listener.fileno() >= 0:
            with suppress(OSError):
                client, _ = self._listener.accept()
                if self._places.acquire(blocking=False):
                    threading.Thread(target=self._serve, args=(client,), name="client", daemon=True).start()
                else:
                    client.close()
            time.sleep(PAUSE)

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, client.makefile("rb") as lines, suppress(OSError):
                client.settimeout(SILENCE)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                # Anything but JSON ends it, or a web page could pass a command in the body of a POST.
                while (line := lines.readline(LONGEST_LINE)).startswith(b"{") and line.endswith(b"\n"):
                    with self._lock:
                        reply = self._reply(client, line)
                    client.sendall(reply.model_dump_json().encode() + b"\n")
                    time.sleep(PAUSE)
        finally:
            with self._lock:
                if self._commander is client:
                    self._mail.requests.post(())
            self._places.release()

    def _reply(self, client: socket.socket, line: bytes) -> Reply:
        try:
            request = parse_json(line.decode(errors="replace"), Request, Path("the request"))
        except InputError as error:
            return Reply(refusal=str(error))
        if request.command == "status":
            return Reply(status=self._status())
        if request.command == "close":
            self._commander = None if self._commander is client else self._commander
            return Reply()
        if not (refusal := self._objection(request) or self._passed_on(request)):
            self._commander = client
        return Reply(refusal=refusal or None)

    def _objection(self, request: Request) -> str | None:
        if request.command != "goto":
            return None
        if not request.position:
            return "goto needs a position"
        errand, radius = self._orders.briefing.errand, self._orders.envelope.radius
        if objection := misfit(request.position, errand, radius, "the fence", errand.itinerary.edges()):
            return f"the goal {objection}"
        if self._known().touches(np.array(request.position), radius):
            return f"the goal is inside an obstacle, or within the vehicle's radius, {radius:g} m, of one"
        return None

    def _passed_on(self, request: Request) -> str:
        """Returns the control loop's refusal, which is empty if it obeys."""
        heading, asked = math.nan if request.heading is None else request.heading, time.monotonic()
        directive = Directive(TASKS[request.command], request.position or (0, 0, 0), heading, request.speed or 0)
        self._mail.requests.post(directive.row(), asked)
        answered = math.inf
        while time.monotonic() - asked < 2 * LATEST:
            time.sleep(0.001)
            answer, tick = self._mail.refusals.peek(), self._mail.ticks.peek()
            if answer and tick and answer.time == asked and tick.time > answered:  # a status must already show it
                return text_of(answer)
            answered = min(answered, time.monotonic()) if answer and answer.time == asked else math.inf
        return "the control loop does not answer"

    def _status(self) -> Status:
        tick, step, mail = Tick(), Step(), self._mail
        for record, letter in (tick, mail.ticks.peek()), (step, mail.plans.peek()):
            if letter:
                record.load(letter.values)
        phase, task, news = Phase(int(tick.phase[0])), Directive.of(tick.directive).task, mail.events.peek()
        return Status(
            in_control=phase >= Phase.UNDER_WAY and not self._orders.conduct.shadow,
            task=task.name.lower(),
            progress=phase.name.lower().replace("_", " "),
            position=tick.position.tolist(),
            velocity=tick.velocity.tolist(),
            heading=math.remainder(heading_in(tuple(tick.state)), math.tau),
            goal=step.goal.tolist() if Phase.UNDER_WAY <= phase < Phase.HOLDING else None,
            charge=float(tick.charge[0]) if tick.charge[0] > 0 else None,
            news=text_of(news) if news else "",
        )
