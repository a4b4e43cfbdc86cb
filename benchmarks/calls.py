"""The public calls that have a size, for growth.py: `calls.py NAME SIZE`. Each imports only what it needs."""

import math
import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

CLOUDS = 100


def controller(ticks: int) -> None:
    from quadtool import Controller

    loaded = Controller.load("x500")
    for tick in range(ticks):
        loaded.step((0, 0, -2), (0, 0, 0), (1, 0, 0, 0), (0, 0, 0), (math.sin(tick / 150), 0, -2))


def solved(episodes: int) -> None:
    from quadtool_sim.tasks.exercises import solved_share

    solved_share(lambda rows: np.zeros((len(rows), 4)), "hover", 0, episodes=episodes)


def cloud(points: int) -> None:
    scan = np.random.default_rng(0).uniform(-20, 20, (3, points)).astype(np.float32)
    delivered(lambda sender: sender.send(scan))


def depth(pixels: int) -> None:
    side = math.isqrt(pixels)
    image = np.random.default_rng(0).integers(300, 9000, (side, side), np.uint16)
    delivered(lambda sender: sender.send_depth(image, (side, side, side / 2, side / 2)))


def delivered(send: Callable[[Any], None]) -> None:
    """Each is read as the runtime reads it, since a sender drops what nobody takes."""
    from quadtool_bridge.sensors.sender import CloudSender
    from quadtool_bridge.sensors.socket_source import SocketSource

    with closing(SocketSource("127.0.0.1", 0)) as source, closing(CloudSender(source.port)) as sender:
        for _ in range(CLOUDS):
            send(sender)
            assert (arrived := source.read(5)) and not arrived.fault, arrived


globals()[sys.argv[1]](int(sys.argv[2]))
print("done")
