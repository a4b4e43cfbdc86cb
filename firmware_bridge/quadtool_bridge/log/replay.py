"""Running a log's states and scans through the navigator and the controller again."""

from dataclasses import dataclass

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.log.topics import SCANS, STEPS, TICKS, record_values, scan_points
from quadtool_bridge.runtime.supervisor import State


@dataclass
class Replay:
    steps: int = 0
    ticks: int = 0
    lost_steps: int = 0  # that the logger missed
    plan_error: float = 0.0  # the largest difference from the log
    command_error: float = 0.0


def replay(log: FlightLog) -> Replay:
    """Each tick takes the replayed plan of the step that it adopted. A tick whose controller failed is not compared,
    nor is anything from before control was first taken.
    """
    result, step, tick, plans = Replay(), Step(), Tick(), {}
    if log.orders.plans:
        episodes = log.orders.episodes()
        for topic, message in log.messages(SCANS, STEPS):
            if topic == SCANS:
                scan = scan_points(message)
                continue
            if not message["episode"]:
                continue
            result.lost_steps += int(message["number"] - step.number[0] - 1) if result.steps else 0
            step.load(record_values(Step, message))
            episodes.plan(step, scan, message["time"])
            episodes.navigator.review()
            plans[message["number"]], result.steps = step.plan.copy(), result.steps + 1
            result.plan_error = max(result.plan_error, _difference(step.plan, message["plan"]))

    helm, braked = log.orders.helm(log.thrust_curve), None
    for _, message in log.messages(TICKS):
        if not message["engagement"]:
            continue
        tick.load(record_values(Tick, message))
        braked = message["step"] if message["supervisor"] == State.BRAKING else braked
        if message["step"] in plans:
            tick.plan[:] = plans[message["step"]]
            tick.plan[VELOCITY] *= braked != message["step"]
        helm.step(tick)
        result.ticks += 1
        if None not in message["command"]:
            result.command_error = max(result.command_error, _difference(tick.command, message["command"]))
    return result


def _difference(replayed: Array, logged: list[float | None]) -> float:
    both = np.array([replayed, logged], np.float32)
    if not np.isfinite(both).all():  # rare, and slow
        both = np.nan_to_num(both, nan=1e9)
    return float(abs(both[0] - both[1]).max())
