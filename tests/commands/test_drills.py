"""Each fault, in a whole flight in real time."""

from pathlib import Path

import numpy as np
import pytest

from helpers import sortie_in, write_world
from quadtool.cli import FAULTS
from quadtool.sitl.companion import Companion
from quadtool_bridge.runtime.orders import Wiring
from quadtool_sim.world.generators import drill_field

FIELD = {
    "bounds": {"min": [-9, -30, -9], "max": [60, 30, 0]},
    "start": [0, 0, -2],
    "goal": [50, 0, -2],
    "obstacles": [],
}
LANDINGS = "gps-loss", "odometry-loss", "low-battery"
RESPONSES = {"takeover": "the pilot flies"} | dict.fromkeys(LANDINGS, "PX4 landed")


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_cruise_ends_at_rest(quadtool, request, fault, autopilot):
    options = ["--px4", request.getfixturevalue("px4")] if autopilot == "px4" else []
    flown = quadtool(
        "sitl", "--fault", fault, "--world", write_world(Path("w.json"), **FIELD), "--trajectories", ".", *options
    )
    summary = flown.summary
    assert (flown.code, summary["cause"], summary["response"]) == (0, None, RESPONSES.get(fault, "PX4 is in Hold"))
    times, *position = np.loadtxt("w.csv", delimiter=",", skiprows=1).T
    path, at = np.transpose(position), np.searchsorted(times, summary["fault_time"])
    assert np.linalg.norm(path[at] - path[at - 20]) / (times[at] - times[at - 20]) > 3
    assert np.ptp(path[times > times[-1] - 0.5], axis=0).max() < 0.15
    assert round(times[-1] - summary["fault_time"], 3) >= 5  # the file's times are rounded
    assert fault in LANDINGS or path[at:, 2].max() < -1
    assert flown.stderr.count("flying: the pilot switched") == 1
    assert quadtool("replay", summary["log"]).summary["whole"] == (fault not in ("kill", "restart"))


def test_a_lost_lidar_ends_without_contact_in_a_forest(quadtool):
    trunks = np.random.default_rng(0).uniform([4, -12], [46, 12], (100, 2)).tolist()
    forest = [{"shape": "cylinder", "center": [*at, -4], "radius": 0.3, "height": 8} for at in trunks]
    flown = quadtool(
        "sitl", "--fault", "lidar-loss", "--world", write_world(Path("w.json"), **FIELD | {"obstacles": forest})
    )
    assert (flown.code, flown.summary["response"]) == (0, "PX4 is in Hold") and flown.summary["clearance"] > 0


def test_a_flight_that_is_given_up_is_blamed_on_what_began_that():
    sortie = sortie_in(drill_field(), Path())
    companion = Companion(sortie.orders, Wiring("", "", Path()), breakable=False)
    texts = (
        "silent: PX4 is not heard",
        "flying: the pilot switched to Offboard",
        "stopping: the LiDAR is silent",
        "handing over: the vehicle has stopped",
        "silent: PX4 left Offboard for Hold",
    )
    companion.events = list(enumerate(texts))
    assert companion.cause_of_giving_up() == "the LiDAR is silent"
