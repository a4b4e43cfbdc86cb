"""Commanding a vehicle in flight, from any Python program."""

import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from quadtool_bridge.command_protocol import DEFAULT_PORT, SILENCE, Reply, Request, Status, address_in
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import validate

ANSWER_TIMEOUT = 3.0  # s


class Refused(Exception):
    """The vehicle goes on as before. The message gives the reason."""


class Vehicle:
    """A connection to `fly --commands` or `sitl --commands`. If it ends by anything but `close`, the vehicle hovers.

    Commands return as soon as they are accepted. Any thread may give them.
    """

    def __init__(self, address: str | int = DEFAULT_PORT, patience: float = 0.0) -> None:
        """For a port or HOST:PORT. It waits so many seconds for the runtime to start."""
        deadline = time.monotonic() + patience
        while True:
            try:
                self._socket = socket.create_connection(address_in(str(address)), ANSWER_TIMEOUT)
                break
            except OSError as error:
                if time.monotonic() >= deadline:
                    raise ConnectionError(f"no runtime with --commands answers at {address}: {error}") from None
                time.sleep(0.2)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._replies, self._lock, self._ended = self._socket.makefile("rb"), threading.RLock(), threading.Event()
        threading.Thread(target=self._keep_alive, name="quadtool client", daemon=True).start()

    def goto(self, position: Sequence[float], heading: float | None = None, speed: float | None = None) -> None:
        """In m north, east and down from the take-off point. It turns to the heading, in rad, once it is there."""
        numbers = {name: float(value) for name, value in (("heading", heading), ("speed", speed)) if value is not None}
        self._ask("goto", position=[*map(float, position)], **numbers)

    def hold(self) -> None:
        self._ask("hold")

    def resume(self) -> None:
        """Go on with what a hold interrupted, or else with the goal or mission that the flight began with."""
        self._ask("resume")

    def return_home(self) -> None:
        """Fly back with avoidance, and land."""
        self._ask("return_home")

    def land(self) -> None:
        """Stop, and land there."""
        self._ask("land")

    def status(self) -> Status:
        status = self._ask("status").status
        assert status
        return status

    def wait_for_control(self) -> Status:
        """Until the pilot has handed the vehicle over."""
        while not (status := self.status()).in_control:
            time.sleep(0.05)
        return status

    def wait(self) -> Status:
        """Until the vehicle is no longer under way. `progress` says whether it has arrived."""
        while (status := self.status()).progress == "under way":
            time.sleep(0.05)
        return status

    def close(self) -> None:
        """The last command stays in force."""
        with suppress(ConnectionError):
            self._ask("close")
        self._hang_up()

    def __enter__(self) -> "Vehicle":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._hang_up()
        self.close()

    def _ask(self, command: str, **arguments: Any) -> Reply:
        try:
            request = validate({"command": command} | arguments, Request, command)
        except InputError as error:
            raise Refused(str(error)) from None
        with self._lock:
            try:
                self._socket.sendall(request.model_dump_json().encode() + b"\n")
                reply = Reply.model_validate_json(self._replies.readline())
            except BaseException as error:
                self._hang_up()  # or the reply would be taken for that of the next request
                if isinstance(error, OSError | ValueError):
                    raise ConnectionError("the connection to the runtime has ended") from None
                raise
        if reply.refusal:
            raise Refused(reply.refusal)
        return reply

    def _keep_alive(self) -> None:
        with suppress(ConnectionError):
            while not self._ended.wait(SILENCE / 5):
                self.status()

    def _hang_up(self) -> None:
        with self._lock:
            self._ended.set()
            self._replies.close()
            self._socket.close()
