"""The parts that a logged flight and a simulated one share."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from quadtool.reporting.model import CHANGES, XY, Chart, Figure, Series, Spell, Table
from quadtool.reporting.thinning import peaks
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array
from quadtool_bridge.autonomy.navigator import Intervention
from quadtool_sim.world.index import CLEARANCE_LIMIT

POSE_COUNT = 12_000  # of a replay
STEP = TICKS_PER_PLAN / CONTROL_HZ  # s; the planner's
CLEARANCE = f"Clearance, m (up to {CLEARANCE_LIMIT:g})"
TRUE = "by the truth"
Lines = Mapping[str, tuple[Array, Array]]  # times and values, by name


def lengths(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)


def time_charts(charts: Mapping[str, Lines], moments: Sequence[float]) -> list[Chart]:
    """By title. Lines with nothing to show are left out, and so are charts with no line."""
    result = []
    for title, lines in charts.items():
        series = []
        for name, (times, values) in lines.items():
            if np.isfinite(values).any():
                kept = peaks(times, values, moments)
                series.append(Series(name=name, points=Table.of(XY, times[kept], values[kept])))
        result += [Chart(title=title, series=series)] * bool(series)
    return result


def control_lines(times: Array, state: Array, target: Array, rates: Array) -> dict[str, Lines]:
    """For rows that begin with a position and a velocity, and for the commanded body rates."""
    return {
        "Tracking error, m": {"from the target": (times, lengths(target[:, :3] - state[:, :3]))},
        "Speed, m/s": {
            "flown": (times, lengths(state[:, 3:6])),
            "target": (times, lengths(target[:, 3:6])),
            "error": (times, lengths(target[:, 3:6] - state[:, 3:6])),
        },
        "Height, m": {"flown": (times, -state[:, 2])},
        "Commanded rates, rad/s": {name: (times, rates[:, k]) for k, name in enumerate(("roll", "pitch", "yaw"))},
    }


def histogram(name: str, values: Array, edges: Array | int) -> Series:
    counts, edges = np.histogram(values[np.isfinite(values)], edges)
    return Series(name=name, points=Table.of(XY, edges, np.append(counts, 0)))


def changes_of(interventions: Sequence[Intervention]) -> Table:
    rows = [(change.time, *change.position, *change.wanted, *change.passed) for change in interventions]
    return Table.of(CHANGES, np.reshape(rows, (-1, 10)))


def shielded_spells(interventions: Sequence[Intervention]) -> list[Spell]:
    """Interventions of one cause in steps that follow each other make one spell."""
    runs = np.cumsum(np.diff([change.time for change in interventions], prepend=-np.inf) > 1.5 * STEP)
    spells = []
    for (_, cause), group in groupby(zip(runs, interventions, strict=True), lambda pair: (pair[0], pair[1].cause)):
        times = [change.time for _, change in group]
        spells.append(Spell(begin=times[0], end=times[-1] + STEP, name=cause))
    return spells


def flown_figure(time: float, length: float) -> Figure:
    return Figure(name="Flown", value=f"{length:,.1f} m", note=f"in {time:,.1f} s")


def clearance_text(metres: float) -> str:
    if metres > CLEARANCE_LIMIT - 1e-3:
        return f"over {CLEARANCE_LIMIT:g} m"
    return f"{metres:.2f} m" if metres > 0 else "none"


def clearance_figures(clearances: Array, source: str) -> list[Figure]:
    known = clearances[np.isfinite(clearances)]
    if not len(known):
        return []
    return [Figure(name="Least clearance", value=clearance_text(known.min()), note=source)]


def tracking_figures(state: Array, target: Array) -> list[Figure]:
    errors = lengths(target[:, :3] - state[:, :3])
    errors = 100 * errors[np.isfinite(errors)]
    if not len(errors):
        return []
    rms = np.sqrt(np.mean(errors**2))
    return [Figure(name="Tracking error", value=f"{rms:.1f} cm", note=f"RMS; at most {errors.max():.1f} cm")]


def shield_figures(changed: int, plans: int) -> list[Figure]:
    if not plans:
        return []
    return [Figure(name="Shielded", value=f"{changed / plans:.1%}", note=f"{changed:,} of {plans:,} plans")]
