"""Explore some worlds, in virtual time."""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from measure import quadtool, row

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("worlds", type=Path, nargs="+", help="world files")
parser.add_argument("--bundle", default="exports/x500")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    flights = [
        quadtool("explore", options.bundle, "--world", world, "--out", Path(folder) / f"{k}.npz")
        for k, world in enumerate(options.worlds)
    ]
row("Worlds", "Finished without contact", "Least coverage", "Mean coverage", "Mean time")
shares, finished = [flight["coverage"] for flight in flights], sum(flight["outcome"] == "success" for flight in flights)
row(len(flights), finished, f"{min(shares):.1%}", f"{fmean(shares):.1%}", f"{fmean(f['time'] for f in flights):.0f} s")
