"""A picture of the fit against the data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from quadtool.identification.findings import Findings
from quadtool.identification.fit import smoothed
from quadtool.identification.flight import CHANNELS, SAMPLE_HZ, Flight
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.files import replacing

LABELS = *(f"{axis} rate, rad/s" for axis in CHANNELS[:3]), *(f"{way}, m/s²" for way in CHANNELS[3:])
MEASURED, PREDICTED, SETPOINT, HELD_OUT = "#8a8f98", "#d1490f", "#1f6fb2", "#dfeaf5"
CLOSE_UP = 3 * SAMPLE_HZ  # samples


def plot_fit(path: Path, flight: Flight, findings: Findings, title: str) -> None:
    """Each channel over the whole flight, and close up where it moved most among the held-out parts."""
    figure = Figure(figsize=(14, 11), dpi=100)
    figure.subplots_adjust(left=0.06, right=0.985, bottom=0.05, top=0.915, hspace=0.45, wspace=0.1)
    rows = figure.subplots(len(CHANNELS), 2, width_ratios=(3, 1))
    times, held, setpoints = flight.times, findings.held_out, flight.sampled("setpoint")
    measured, predicted = (_settled(flight, smoothed(part)) for part in (flight.measured, findings.predicted))
    for k, (whole, close) in enumerate(rows):
        liveliest = int(np.nanargmax(abs(predicted[:, k] - np.nanmean(predicted[:, k])) * held))
        window = slice(max(liveliest - CLOSE_UP // 3, 0), liveliest + 2 * CLOSE_UP // 3)
        for axes, part, width in (whole, slice(None), 0.7), (close, window, 1.4):
            shade = {"color": HELD_OUT, "linewidth": 0, "transform": axes.get_xaxis_transform()}
            axes.fill_between(times[part], 0, 1, held[part], label="held out", **shade)
            axes.plot(times[part], measured[part, k], color=MEASURED, linewidth=1.6 * width, label="measured")
            axes.plot(times[part], predicted[part, k], color=PREDICTED, linewidth=width, label="simulated")
            axes.margins(x=0)
        if k < 3:
            close.plot(times[window], setpoints[window, k], "--", color=SETPOINT, linewidth=1, label="setpoint")
        score = findings.validation[CHANNELS[k]]
        verdict = f"held out: {score['explained']:.0%} explained, RMS error {score['rms_error']:.2g}"
        whole.set_title(verdict, loc="left", fontsize=10)
        whole.set_ylabel(LABELS[k])
    for axes in rows[-1]:
        axes.set_xlabel("s since PX4 booted")
    figure.legend(*rows[0, 1].get_legend_handles_labels(), loc="upper right", ncols=4, frameon=False)
    figure.suptitle(title, x=0.06, ha="left", parse_math=False)
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _settled(flight: Flight, samples: Array) -> Array:
    """With breaks, so that no line is drawn across a gap."""
    return np.where(flight.settled[:, None], samples, np.nan)
