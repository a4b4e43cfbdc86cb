"""Train controllers with the default command, and report their times and figures."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from measure import quadtool, row
from quadtool.evaluation.controller_gate import final_error
from quadtool.training.run import Run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--airframes", nargs="+", default=["x500"])
parser.add_argument("--seeds", type=int, default=5)
options = parser.parse_args()

row("Airframe", "Seed", "Time", "Gate", "Crashes", "Hover", "1 m step", "Figure of eight", "Final error, worst axis")
for airframe in options.airframes:
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            summary = quadtool("train", "controller", "--airframe", airframe, "--seed", seed, "--out", folder)
            run, gate = Run.open(Path(folder)), summary["controller"]
            error = final_error(run.policy("controller"), run.record.airframe, np.random.default_rng(seed)).max()
        row(
            airframe,
            seed,
            f"{summary['wall']:.1f} s",
            "passed" if gate["passed"] else "failed",
            f"{gate['crashes']:.0f}",
            f"{100 * gate['hover_error']:.1f} cm",
            f"{gate['step_time'] or np.inf:.2f} s",
            f"{100 * gate['figure_of_eight_error']:.1f} cm",
            f"{1000 * error:.4f} mm",
        )
