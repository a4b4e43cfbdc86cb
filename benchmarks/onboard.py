"""Time `quadtool-onboard fly` through a roofed forest, with a simulated Mid-360's 200,000 points/s. Needs Linux."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from select import select

import numpy as np
import psutil

from measure import row
from quadtool.sitl.session import Sortie, prepared_field
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.runtime.clock import PERIOD, Ticker
from quadtool_bridge.runtime.mailbox import PROCESSES
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.world.shapes import BOX, CYLINDER, make_shapes
from quadtool_sim.world.world import World

LENGTH, SPEED = 350, 0.6  # m and m/s: ten minutes, and the largest map that there is


def share_missed_by_empty_loop(seconds: float) -> float:
    ticker, count = Ticker(), round(seconds / PERIOD)
    return (missed := sum(ticker.wait() for _ in range(count))) / (count + missed)


def forest() -> World:
    places = np.random.default_rng(0).uniform([3, -15, -2.5], [LENGTH - 3, 15, -2.5], (2 * LENGTH, 3))
    roof = make_shapes(BOX, [[LENGTH / 2, 0, -5]], [LENGTH + 40, 60, 0.2])
    corners = np.array([[-20, -30, -5], [LENGTH + 20, 30, 0], [0, 0, -2], [LENGTH, 0, -2]], float)
    return World("forest", *corners, 60, np.concatenate([make_shapes(CYLINDER, places, [0.5, 0.5, 5]), roof]))


def usage(processes: list[psutil.Process]) -> tuple[float, float, float]:
    """CPU seconds, and MB as the sums of PSS and of RSS, which counts shared libraries in every process."""
    memories = [process.memory_full_info() for process in processes]
    cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
    return cpu, sum(memory.pss for memory in memories) / 1e6, sum(memory.rss for memory in memories) / 1e6


def main(folder: Path) -> None:
    world, bundle = forest(), Bundle.load(options.bundle)
    sortie = Sortie(Orders(bundle, world.briefing(0.38), Conduct()), world, folder, options.px4, livox=True)
    with (
        prepared_field(sortie) as field,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as service,
        ProcessPoolExecutor(1, PROCESSES) as idle,
    ):
        pilot, news = field.pilot, []
        idle.submit(int)
        pilot.wait(lambda: False, 8)
        service.bind(str(folder / "notify"))
        service.setblocking(False)
        pilot.chores.append(lambda: news.extend(service.recv(99) for _ in select([service], [], [], 0)[0]))
        command = [options.onboard, "fly", options.bundle, "--json"]
        command += ["--connect", field.wiring.autopilot, "--sensor", field.wiring.sensor, "--logs", folder]
        command += ["--goal", LENGTH, 0, -2, "--max-distance", LENGTH, "--max-speed", SPEED]
        environment, began = os.environ | {"NOTIFY_SOCKET": str(folder / "notify")}, time.monotonic()
        with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment) as runtime:
            pilot.wait(lambda: b"READY=1" in news or runtime.poll() is not None, 120)
            if runtime.poll() is not None:
                sys.exit("fly did not become ready")
            ready, processes = time.monotonic() - began, [runtime, *runtime.children()]
            pilot.arm()
            pilot.take_off(2)
            pilot.wait(lambda: False, 6)
            pilot.select(Mode.OFFBOARD)
            empty, samples = idle.submit(share_missed_by_empty_loop, options.seconds), [usage(processes)]
            for _ in range(10):
                pilot.wait(lambda: False, options.seconds / 10)
                samples.append(usage(processes))
            flew = pilot.autopilot.mode == Mode.OFFBOARD, round(pilot.autopilot.estimate.state[0])
            pilot.land()
            pilot.wait(lambda: runtime.poll() is not None, 20)
            flown = json.loads(runtime.stdout.read())
    cpu, pss, rss = np.transpose(samples)
    row("In control throughout; metres flown", *flew)
    row("Work per tick: median, p99", f"{flown['tick_median_us']} µs", f"{flown['tick_p99_us']} µs")
    row("Missed deadlines; by an empty loop", f"{1 - flown['control_hz'] * PERIOD:.2%}", f"{empty.result():.2%}")
    row("CPU, of one core", f"{(cpu[-1] - cpu[0]) / options.seconds:.1%}")
    for name, memory in ("PSS", pss), ("RSS", rss):
        row(f"{name} after a tenth, half and all of the time", *(f"{memory[k]:.0f} MB" for k in (1, 5, 10)))
    row("Start to ready", f"{ready:.2f} s")
    row("Log", f"{Path(flown['log']).stat().st_size / 1e6 / options.seconds:.1f} MB/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--px4", type=Path, help="the px4 executable; default: the stand-in")
    parser.add_argument("--bundle", default="exports/x500-mid360")
    own = Path(sys.executable).with_name("quadtool-onboard")
    parser.add_argument(
        "--onboard", type=Path, default=own, help="an installed kit's command; default: this checkout's"
    )
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
