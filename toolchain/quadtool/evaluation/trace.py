"""What is noted of simulated flights, ten times a second, so that the worst can be shown afterwards."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, columns
from quadtool_bridge.autonomy.navigator import Navigator
from quadtool_sim.flights import Flights


@dataclass(frozen=True)
class Trace:
    """A row for the start of each planner step, and one for the end of the last. Scans can be drawn again from it."""

    states: Array  # true
    targets: Array
    commands: Array  # the last of the step before
    plans: Array  # in force
    draws: list[int]  # of each step's LiDAR noise
    routes: list[tuple[int, Array]]  # the step at which each was first followed, and its corners
    positions: Array  # at every tick
    clearances: Array  # m, at every tick


class Tracer:
    def __init__(self, flights: Flights) -> None:
        self._flights, self._rows, self._draws = flights, list[Array](), list[int]()
        self._routes: dict[int, list[tuple[int, Array]]] = defaultdict(list)
        self._sample()

    def note(self, draw: int, navigators: Mapping[int, Navigator]) -> None:
        """Call once a step has been flown."""
        for k, navigator in navigators.items():
            progress, routes = navigator.planner.progress, self._routes[k]
            corners = progress["corners"][0, : progress["corner_count"][0]]
            if not routes or routes[-1][1].tobytes() != corners.tobytes():
                routes.append((len(self._draws), corners.copy()))
        self._draws.append(draw)
        self._sample()

    def trace(self, vehicle: int, log: Array) -> Trace:
        """`log` has a row for each tick: the position and the clearance, and more."""
        states, targets, commands, plans = np.hsplit(np.array([row[:, vehicle] for row in self._rows]), [13, 23, 27])
        draws = [draw + vehicle for draw in self._draws]  # as the LiDAR does
        return Trace(
            states, targets, commands, plans, draws, self._routes[vehicle], log[:, :3], log[:, 3].astype(np.float32)
        )

    def _sample(self) -> None:
        flights = self._flights
        parts = flights.fleet.truth[:1].copy(), flights.reference.targets, flights.law.commands
        lanes = [columns(part)[0, :, : flights.fleet.count] for part in parts]
        self._rows.append(np.concatenate([*lanes, flights.reference.plans.T]))
