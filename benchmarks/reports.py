"""Time `quadtool report` on logs of one and of ten minutes, and what its report adds to `eval`."""

import contextlib
import io
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from measure import quadtool, row
from quadtool.cli import main
from quadtool.commands import eval as evaluation
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, TICKS_PER_PLAN, blocks, only_lane
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.log.preamble import preamble_for
from quadtool_bridge.log.recorder import Recorder
from quadtool_bridge.runtime.mailbox import Letter
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.shipped import shipped_bundle
from quadtool_sim.world.generators import EVALUATION, generate
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar

POINTS = 20_000  # a Mid-360's sweep indoors


def write_log(path: Path, seconds: int) -> None:
    """A vehicle is carried round and round a forest. Its scans are filled up with noisy copies of their points."""
    bundle, rng = Bundle.load(shipped_bundle("x500-mid360")), np.random.default_rng(0)
    world = generate("forest", EVALUATION, 0, 0.38)
    recorder = Recorder(path, preamble_for(Orders(bundle, world.briefing(0.38), Conduct()), 1.0))
    lidar, state, tick, step = Lidar(bundle.manifest.sensor, build_index([world])), blocks(STATE, 1), Tick(), Step()
    tick.attitude[0] = tick.logged[0] = 1
    tick.supervisor[0], tick.phase[0], tick.age[0] = 2, 2, 0.01
    for number in range(10 * seconds):
        ticks = []
        for now in (number * TICKS_PER_PLAN + np.arange(TICKS_PER_PLAN)) / CONTROL_HZ:
            turn = np.array([np.cos(now / 4), np.sin(now / 4), 0])
            tick.position[:] = (world.low + world.high) / 2 + (5 + now / 200) * turn
            tick.velocity[:2] = -1.5 * turn[1], 1.5 * turn[0]
            tick.target[:6] = tick.state[:6] + rng.normal(0, 0.02, 6)
            tick.command[:], tick.work[0] = rng.normal(0.5, 0.1, 4), rng.uniform(80, 200)
            ticks.append(Letter(now, tick.values.copy()))
        only_lane(state)[:] = step.state[:] = tick.state
        scan = lidar.scan(np.zeros(1, np.int64), state, np.zeros(1, np.float32), number)[0]
        scan = scan[:, np.resize(np.flatnonzero(scan.any(axis=0)), POINTS)] + rng.random((3, POINTS), np.float32) / 50
        recorder.write([Letter(now, np.concatenate([step.values, scan.ravel()]))], ticks, [])
    recorder.finish()


def seconds_of_report(*arguments: str) -> tuple[float, float]:
    """From the last flight's end until the page is written; and all of `eval`."""
    tally, tallied = evaluation.tally, []
    evaluation.tally = lambda *given: (tallied.append(time.perf_counter()), tally(*given))[1]
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        main(["eval", "x500", *arguments])
    evaluation.tally = tally
    return time.perf_counter() - tallied[0], time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        row("Log", "Size", "Report", "Page")
        for minutes in 1, 10:
            write_log(log := Path(f"{minutes}.mcap"), 60 * minutes)
            s = quadtool("report", log)
            sizes = [f"{path.stat().st_size / 1e6:,.0f} MB" for path in (log, Path(s["report"]))]
            row(f"{minutes} min", sizes[0], f"{s['wall']:.1f} s", sizes[1])
        row("Evaluation", "In all", "Of which the report")
        for arguments in (), ("--suite", "crowd"):
            part, whole = seconds_of_report(*arguments)
            row(" ".join(["eval", *arguments]), f"{whole:.1f} s", f"{part:.2f} s")
