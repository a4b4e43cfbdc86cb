"""The client and its server, over a real socket, with a thread in the control loop's place."""

import math
import socket
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from desk import shipped
from helpers import world_of
from quadtool import Refused, Vehicle
from quadtool_bridge.autonomy.directive import Directive, Task
from quadtool_bridge.autonomy.itinerary import Itinerary, Zone
from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.command_protocol import address_in
from quadtool_bridge.errors import InputError
from quadtool_bridge.runtime.command_server import CommandServer
from quadtool_bridge.runtime.mail import Mail, post_text
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.world.shapes import BOX, make_shapes

LOST = "lost"
KEEP_OUT = Itinerary(zones=(Zone(kind="exclusion", corners=((20, 4),), radius=2),))
WORLD = replace(world_of(make_shapes(BOX, [(10, 10, -3)], (2, 2, 6), mapped=True)), itinerary=KEEP_OUT)


class Runtime:
    def __init__(self):
        self.mail, self.heard, self.over = Mail(), [], threading.Event()
        orders = Orders(shipped(), WORLD.briefing(0.38), Conduct())
        orders.briefing.known.touches(np.zeros(3), 1)
        self.server = CommandServer(("127.0.0.1", 0), orders, self.mail, lambda: orders.briefing.known)
        self.port = self.server._listener.getsockname()[1]
        threading.Thread(target=self._tick, daemon=True).start()

    def _tick(self):
        while not self.over.wait(0.005):
            self.mail.ticks.post(Tick().values)
            for stamp, row in self.mail.requests.drain():
                self.heard.append(Directive.of(row) if len(row) else LOST)
                post_text(self.mail.refusals, "not now" * (len(row) > 0 and self.heard[-1].task == Task.LAND), stamp)

    def loses_its_client(self, seconds=20):
        deadline = time.monotonic() + seconds
        while LOST not in self.heard and time.monotonic() < deadline:
            time.sleep(0.01)
        return LOST in self.heard

    def close(self):
        self.over.set()
        self.server.close()


@pytest.fixture
def runtime():
    with closing(Runtime()) as result:
        yield result


def test_each_command_reaches_the_control_loop_and_outlasts_a_close(runtime):
    with Vehicle(runtime.port) as vehicle:
        vehicle.goto(np.array([5, 6, -2]), heading=1, speed=2)
        vehicle.hold(), vehicle.resume(), vehicle.return_home()
        with pytest.raises(Refused, match="not now"):
            vehicle.land()
        assert not runtime.loses_its_client(1.5) and vehicle.status().progress == "idle"
    assert not runtime.loses_its_client(0.3) and runtime.heard[0] == (Task.GOTO, (5, 6, -2), 1, 2)
    assert [directive.task for directive in runtime.heard[1:]] == [Task.HOLD, Task.ERRAND, Task.HOME, Task.LAND]


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ([(40, 5, -2)], "outside the fence"),
        ([(5, 5, 2)], "2.0 m below the take-off point"),
        ([(20, 4, -2)], "where a fence forbids"),
        ([(10, 10, -2)], "inside an obstacle"),
        ([(8.8, 10, -2)], "within the vehicle's radius"),
        ([(5, math.nan, -2)], "position.1"),
        ([(1e300, 5, -2)], "outside the fence"),
        ([(5, 5)], "position"),
        ([(5, 5, -2), None, 0], "speed"),
    ],
)
def test_a_bad_goal_is_refused_with_the_reason(runtime, arguments, reason):
    with Vehicle(runtime.port) as vehicle, pytest.raises(Refused, match=reason):
        vehicle.goto(*arguments)
    assert not runtime.heard


def test_an_exception_counts_as_death_but_only_of_the_client_in_command(runtime):
    with pytest.raises(ZeroDivisionError), Vehicle(runtime.port) as vehicle:
        vehicle.goto((5, 5, -2))
        with pytest.raises(ZeroDivisionError), Vehicle(runtime.port) as onlooker:
            onlooker.status().position[0] / 0
        assert not runtime.loses_its_client(0.3)
        vehicle.status().position[0] / 0
    assert runtime.loses_its_client()


def test_a_client_that_falls_silent_is_lost(runtime):
    with socket.create_connection(("127.0.0.1", runtime.port)) as frozen:
        frozen.sendall(b'{"command": "goto", "position": [5, 5, -2]}\r\n')
        assert b'"refusal":null' in frozen.recv(999) and runtime.loses_its_client()


def test_a_web_page_cannot_pass_a_command(runtime):
    with socket.create_connection(("127.0.0.1", runtime.port)) as browser:
        browser.sendall(b'POST / HTTP/1.1\r\n\r\n{"command": "hold"}\n')
        assert (browser.recv(999), runtime.heard) == (b"", [])


def test_a_runtime_that_is_not_there_is_named(runtime):
    runtime.close()
    with pytest.raises(ConnectionError, match="no runtime with --commands answers"):
        Vehicle(runtime.port)


def test_only_this_computer_is_heard_unless_an_address_is_named():
    assert (address_in("14600"), address_in("10.0.0.2:99")) == (("127.0.0.1", 14600), ("10.0.0.2", 99))
    for text in ":14600", "0", "everyone":
        with pytest.raises(InputError, match="is not a port"):
            address_in(text)
