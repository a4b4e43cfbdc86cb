"""What a report needs of a flight log, read in one pass."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.reporting.scans import ScanStore
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.log.topics import EVENTS, SCANS, STEPS, TICKS, scan_points
from quadtool_bridge.runtime.course import Phase

STATE_COLUMNS = "position", "velocity", "attitude", "body_rates"
TICK_COLUMNS = *STATE_COLUMNS[:3], "age", "supervisor", "phase", "plan", "target", "command", "work", "missed"
STEP_COLUMNS = "position", "plan", "cause", "wanted"
BATCH = 512  # messages that are held as Python objects
SCAN_POINTS = 700


class _Columns:
    def __init__(self, names: tuple[str, ...]) -> None:
        self._waiting: list[dict[str, Any]] = []
        self._parts: dict[str, list[Array]] = {name: [] for name in ("time", *names)}

    def add(self, message: dict[str, Any]) -> None:
        if len(self._waiting) == BATCH:
            self._pack()
        self._waiting.append(message)

    def whole(self) -> dict[str, Array]:
        """Empty if there was no message."""
        if not self._waiting:
            return {}
        self._pack()
        return {name: np.concatenate(parts) for name, parts in self._parts.items()}

    def _pack(self) -> None:
        for name, parts in self._parts.items():  # null becomes NaN
            parts.append(np.array([message[name] for message in self._waiting], "f8" if name == "time" else "f4"))
        self._waiting.clear()


def _placed(ticks: dict[str, Array]) -> Array:
    """Until the first estimate comes, a tick's position and age are both zero."""
    return np.isfinite(ticks["position"]).all(axis=1) & ((ticks["age"] != 0) | ticks["position"].any(axis=1))


class Logbook(FlightLog):
    """Its ticks, steps and events are timed from `zero`, which by default is the first tick under way."""

    def __init__(self, path: Path, zero: float | None = None) -> None:
        super().__init__(path)
        manifest = self.orders.bundle.manifest
        self.scans = ScanStore(manifest.sensor, manifest.envelope.radius, SCAN_POINTS)
        with self.refusing_foreign():
            ticks, self.steps, events = self._read()
        if not ticks or not (placed := _placed(ticks)).any():
            raise InputError(f"{path}: it ends before its first tick with a position, so there is no flight to show")
        self.ticks = {name: column[placed] for name, column in ticks.items()}
        if zero is None or not math.isfinite(zero):
            zero = self.ticks["time"][np.argmax(self.ticks["phase"] >= Phase.UNDER_WAY)]
        self.zero = float(zero)
        self.events = [(time - self.zero, text) for time, text in events]
        for columns in filter(None, (self.ticks, self.steps)):
            columns["time"] -= self.zero

    def _read(self) -> tuple[dict[str, Array], dict[str, Array], list[tuple[float, str]]]:
        ticks, steps, events = _Columns(TICK_COLUMNS), _Columns(STEP_COLUMNS), []
        scan, epoch = None, 0.0  # events bear only the date, and ticks both that and their own time
        for topic, date, message in self.dated_messages(TICKS, STEPS, SCANS, EVENTS):
            if topic == TICKS:
                ticks.add(message)
                epoch = date - message["time"]
            elif topic == SCANS:
                scan = scan_points(message)
            elif topic == EVENTS:
                events.append((date, str(message["message"])))
            else:
                steps.add(message)
                if scan is not None:
                    state = np.array([value for name in STATE_COLUMNS for value in message[name]], float).reshape(13)
                    self.scans.add(message["time"], state, message["lag"], scan)
        return ticks.whole(), steps.whole(), [(date - epoch, text) for date, text in events]
