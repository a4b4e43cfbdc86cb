"""What went wrong in a logged flight, and how gravely."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from quadtool.reporting.model import COLLISION, GRAVEST_FIRST, Event, Level, Spell
from quadtool_bridge.autonomy.guide import ENDINGS, MAPPED
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.dispatch import CLIENT_LOST, SHORT_OF_CHARGE
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.world.score import score
from quadtool_sim.world.world import World

Ticks = Mapping[str, Array]
NOTABLE_MISSES = 5  # deadlines in a row
MOST_EVENTS = 2000
NOT_READY = "not ready: "
WILLED = Fault.LEFT_OFFBOARD.cause, Fault.TOLD_TO_STOP.cause  # how every good flight ends
GRAVE = *(fault.cause for fault in Fault), *filter(None, ENDINGS), "the vehicle does not stop", "PX4 confirmed no mode"


def _tick_before(ticks: Ticks, time: float) -> int:
    """An event is posted during the tick that it changes, so this steps back past that one."""
    return max(int(np.searchsorted(ticks["time"], time + 1e-5)) - 2, 0)


def _level(text: str, in_control: bool, under_way: bool) -> Level:
    """Each change of the supervisor's state is announced as `state: cause`."""
    state, _, cause = text.partition(": ")
    if text == "arrived" or cause == MAPPED:
        return "success"
    if cause.startswith(Fault.LANDING.cause):
        return "note"
    if cause.startswith(WILLED):
        return "warning" if under_way else "note"
    if state == "braking" or cause.startswith(("control is refused", SHORT_OF_CHARGE, CLIENT_LOST)):
        return "warning"
    return (
        "failure"
        if cause.startswith(GRAVE) and (in_control or under_way) and not text.startswith(NOT_READY)
        else "note"
    )


def logged_events(said: Iterable[tuple[float, str]], ticks: Ticks, whole: bool, has_goal: bool) -> list[Event]:
    events, in_control = [], ticks["supervisor"] >= State.FLYING
    for time, text in said:
        before = _tick_before(ticks, time)
        level = _level(text, in_control[before], has_goal and ticks["phase"][before] == Phase.UNDER_WAY)
        events.append(Event(time=time, text=text, level=level))
    for k in np.flatnonzero((ticks["missed"][1:] >= NOTABLE_MISSES) & in_control[:-1]) + 1:
        text = f"{ticks['missed'][k]:.0f} deadlines were missed in a row"
        events.append(Event(time=ticks["time"][k], text=text, level="warning"))
    if not whole:
        flying = bool(in_control[-1])
        text = f"the log is cut short{', with the runtime in control' * flying}: a kill, a power cut or damage"
        events.append(Event(time=ticks["time"][-1], text=text, level="failure" if flying else "warning"))
    return events


def contacts(world: World, times: Array, positions: Array, room: Array, ticks: Ticks) -> list[Event]:
    """The first, by the truth. PX4 may land on the ground when it has the vehicle."""
    nowhere = np.full(3, np.inf)
    boundless = replace(world, goal=nowhere, low=-nowhere, high=nowhere, time_limit=math.inf)
    result = score(boundless, times, positions, room)
    if result.outcome != "collision":
        return []
    if result.cause == "hit the ground" and ticks["supervisor"][_tick_before(ticks, result.time)] < State.FLYING:
        return [Event(time=result.time, text="came down to the ground")]
    return [Event(time=result.time, text=f"{COLLISION}: {result.cause}", level="failure")]


def worst_first(events: Iterable[Event]) -> list[Event]:
    """Of equally grave ones the earliest, which is the likeliest cause of the others."""
    return sorted(events, key=lambda event: (GRAVEST_FIRST.index(event.level), event.time))[:MOST_EVENTS]


def verdict_on(events: list[Event], ticks: Ticks) -> Event:
    """A collision; or else the first failure; or the arrival, whatever it had to brake for; or the last warning."""
    failures, warnings, successes, _ = ([event for event in events if event.level == level] for level in GRAVEST_FIRST)
    collisions = [event for event in failures if event.text.startswith(COLLISION)]
    if telling := collisions or failures or successes[-1:] or warnings[-1:]:
        return telling[0]
    held = ticks["time"][ticks["supervisor"] >= State.FLYING]
    if len(held):
        return Event(time=held[-1], text="flew with no fault", level="success")
    hindrances = [event for event in events if event.text.startswith(NOT_READY)]
    if not hindrances or ticks["phase"].any():  # a shadow flight navigates without it
        return Event(time=ticks["time"][-1], text="the runtime never had control")
    text = f"the runtime never had control: {hindrances[-1].text.removeprefix(NOT_READY)}"
    return Event(time=hindrances[-1].time, text=text, level="warning")


def state_spells(ticks: Ticks) -> list[Spell]:
    times, states = ticks["time"], ticks["supervisor"]
    firsts = np.flatnonzero(np.diff(states, prepend=-1))
    ends = np.append(times[firsts[1:]], times[-1])
    names = (State(int(state)).name.lower().replace("_", " ") for state in states[firsts])
    return [Spell(begin=times[k], end=end, name=name) for k, end, name in zip(firsts, ends, names, strict=True)]
