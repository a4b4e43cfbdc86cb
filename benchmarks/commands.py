"""Give a vehicle on real PX4 one goal after another, and time how long each takes to reach the setpoints."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from measure import row
from quadtool import Vehicle
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.log.topics import STEPS, TICKS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("px4", type=Path, help="the px4 executable")
parser.add_argument("world", type=Path, help="a world file; the goals alternate between its goal and its start")
parser.add_argument("--bundle", default="exports/x500")
parser.add_argument("--goals", type=int, default=40)
options = parser.parse_args()
world, asked = json.loads(options.world.read_text()), []

with tempfile.TemporaryDirectory() as logs:
    sitl = "sitl", options.bundle, "--px4", options.px4, "--world", options.world, "--logs", logs, "--commands"
    flight = subprocess.Popen([sys.executable, "-m", "quadtool", *sitl, "--json"], stdout=subprocess.PIPE)
    with Vehicle(patience=300) as vehicle:
        vehicle.wait_for_control()
        for number in range(options.goals):
            time.sleep(random.uniform(0.5, 1.0))
            asked.append(time.monotonic())
            vehicle.goto(world["start" if number % 2 else "goal"])
        vehicle.land()
    summary = json.loads(flight.communicate()[0])
    log = FlightLog(Path(summary["log"]))
    obeyed = {step["number"]: step["directives"] for _, step in log.messages(STEPS)}
    ticks = [(tick["time"], obeyed.get(tick["step"], 0)) for _, tick in log.messages(TICKS)]

delays = [1000 * (next(t for t, count in ticks if count > k) - when) for k, when in enumerate(asked)]
row("Outcome", "Goals", "Median", "Longest")
row(summary["outcome"], len(delays), f"{np.median(delays):.0f} ms", f"{max(delays):.0f} ms")
