"""How the control loop kept its time in a logged flight."""

import numpy as np

from quadtool.reporting.findings import Ticks
from quadtool.reporting.model import Chart, Figure
from quadtool.reporting.parts import histogram
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.runtime.clock import PERIOD, Timing

EDGES = np.geomspace(0.01, 1000, 101)  # ms; the first and last bins take all beyond them


def timing_chart(ticks: Ticks, timed: Array) -> Chart:
    """`timed` says which ticks count."""
    intervals = np.diff(ticks["time"])[timed[1:] & timed[:-1]]
    work, ages = ticks["work"][timed] / 1000, 1000 * ticks["age"][timed]
    spans = {"work": work, "from tick to tick": 1000 * intervals, "age of the estimate": ages}
    return Chart(
        title=f"Timing of {timed.sum():,} ticks",
        x_label="ms",
        series=[histogram(name, values.astype(float).clip(*EDGES[[0, -1]]), EDGES) for name, values in spans.items()],
        histogram=True,
        logarithmic=True,
        limits={"deadline": 1000 * PERIOD},
    )


def timing_figures(ticks: Ticks, timed: Array) -> list[Figure]:
    timing = Timing()
    for work, missed in zip(ticks["work"][timed].tolist(), ticks["missed"][timed].tolist(), strict=True):
        timing.add(work, missed)
    s = timing.summary()
    rate = f"control at {s['control_hz']:.1f} Hz" if s["control_hz"] else ""
    return [
        Figure(name="Tick, 99th percentile", value=f"{s['tick_p99_us']:,} µs", note=f"median {s['tick_median_us']} µs"),
        Figure(name="Missed deadlines", value=f"{timing.missed:,}", note=rate),
    ]
