"""PX4's logs and our own."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.inspection.description import Description, abridged
from quadtool.inspection.pictures import BLUE, mark, plan_view
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.log.topics import EVENTS, TICKS
from quadtool_bridge.runtime.clock import PERIOD
from quadtool_bridge.runtime.supervisor import State


def describe_px4_log(path: Path) -> Description:
    from quadtool.identification.ulog import POSITION, describe_log, read_log  # slow to import

    facts = describe_log(log := read_log(path))

    def draw(figure: Any) -> None:
        _draw_track(path, *log.series(POSITION, *"xyz", limit=1e5), figure)

    return Description("log", "PX4 log", facts.pop("lines"), facts, draw)


def describe_flight_log(path: Path) -> Description:
    log, rows, events = FlightLog(path), [], []
    with log.refusing_foreign():
        for topic, message in log.messages(TICKS, EVENTS):
            if topic == TICKS:
                rows.append([message["time"], *message["position"], message["supervisor"], message["missed"]])
            else:
                events.append(str(message["message"]))
        ticks = np.array(rows, float).reshape(len(rows), 6)
    times, (states, missed) = ticks[:, 0] - ticks[:1, 0], np.nan_to_num(ticks[:, 4:]).T
    manifest, held = log.orders.bundle.manifest, states >= State.FLYING
    facts: dict[str, Any] = {"airframe": manifest.airframe.get("name"), "sensor": manifest.sensor.name}
    facts |= {"duration": round(float(np.nanmax(times, initial=0)), 2), "missed_deadlines": int(missed[held].sum())}
    facts |= {
        "time_in_control": round(float(PERIOD * (1 + missed[held]).sum()), 2),
        "whole": log.whole,
        "events": events,
    }
    lines = [
        "airframe {airframe}, sensor {sensor}".format(**facts),
        "{duration:.1f} s long, {time_in_control:.1f} s of it in control; {missed_deadlines} missed deadlines".format(
            **facts
        ),
        *["it is cut short: a kill, a power cut or damage"] * (not log.whole),
        *(f"event: {event}" for event in abridged(events)),
    ]
    return Description("log", "flight log", lines, facts, partial(_draw_track, path, times, ticks[:, 1:4]))


def _draw_track(path: Path, times: Array, positions: Array, figure: Any) -> None:
    if not (placed := np.isfinite(positions).all(axis=1)).any():
        raise InputError(f"{path}: it holds no position to draw")
    plan, profile = figure.subplots(1, 2)
    plan_view(plan).plot(positions[:, 1], positions[:, 0], color=BLUE, label="estimated position")
    mark(plan, positions[placed.argmax()], "start")
    profile.plot(times - times[0], -positions[:, 2], color=BLUE)
    profile.set(title="Height", xlabel="time, s", ylabel="up, m")
