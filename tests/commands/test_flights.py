"""`eval` and `sitl`, with the shipped bundle."""

import signal
import socket
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from helpers import SHIPPED, WORLD_FILE, start_quadtool, wait_for_line, write_world
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.transport import Transport
from quadtool_sim.autopilot.px4_process import PX4_PORT, SIH, running_px4


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def assert_flown_from_start_to_goal(path):
    rows = np.genfromtxt(path, delimiter=",", names=True)
    positions = np.column_stack([rows[axis] for axis in "xyz"])
    assert rows["t"][0] == 0 and 0 < np.diff(rows["t"]).min() <= np.diff(rows["t"]).max() <= 0.02
    assert positions[0] == approx(WORLD_FILE["start"], abs=0.15)
    assert np.linalg.norm(positions - WORLD_FILE["goal"], axis=1).min() <= 0.5
    assert np.linalg.norm(positions[:, :2] - [7, 5.1], axis=1).min() > 0.3 + 0.38


def test_eval_scores_each_world_and_writes_its_trajectory(quadtool):
    Path("worlds").mkdir()
    write_world(Path("worlds/easy.json"))
    write_world(Path("worlds/hurried.json"), time_limit=1)
    flown = quadtool("eval", "--worlds", "worlds", "--trajectories", "flown").summary
    assert flown["bundle"] == str(SHIPPED)
    assert (flown["success_rate"], flown["failures"]) == (0.5, {"hurried": "did not arrive"})
    assert_flown_from_start_to_goal("flown/easy.csv")


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
def test_sitl_flies_a_world_from_arming_to_disarming(quadtool, request, autopilot):
    options = ["--px4", request.getfixturevalue("px4")] if autopilot == "px4" else []
    flown = quadtool("sitl", "--world", write_world(Path("w.json")), "--trajectories", "flown", *options)
    summary = flown.summary
    assert (flown.code, summary["autopilot"], summary["outcome"], summary["landed"]) == (0, autopilot, "success", True)
    assert ("not PX4" in flown.stderr) == (autopilot == "stand-in")
    assert min(summary[key] for key in ("control_hz", "planner_hz", "tick_p99_us", "real_time_factor")) > 0
    assert_flown_from_start_to_goal("flown/w.csv")


def test_sitl_flies_through_a_serial_line(quadtool):
    flown = quadtool("sitl", "--world", write_world(Path("w.json")), "--baud", 921600).summary
    assert (flown["outcome"], flown["landed"]) == ("success", True)


def test_a_flight_that_touches_something_fails_even_though_it_arrives(quadtool):
    swatter = {"shape": "box", "center": [2, 9.5, -2], "size": [9, 1, 9], "motion": {"to": [2, -900, -2], "speed": 20}}
    flown = quadtool("sitl", "--world", write_world(Path("w.json"), obstacles=[swatter]))
    assert (flown.code, flown.summary["outcome"]) == (1, "collision")


def test_an_unreachable_goal_ends_in_a_hover_a_message_and_a_landing(quadtool):
    wall = {"shape": "box", "center": [8, 5, -2.5], "size": [1, 10, 5], "mapped": True}
    flown = quadtool("sitl", "--world", write_world(Path("w.json"), obstacles=[wall]))
    assert (flown.code, flown.summary["outcome"], flown.summary["landed"]) == (1, "did not arrive", True)
    assert "hovering: the goal is unreachable" in flown.stderr and flown.summary["length"] < 1


def test_exploring_on_px4_saves_the_map(quadtool, px4):
    explored = quadtool("explore", "--world", write_world(Path("w.json")), "--px4", px4).summary
    assert (explored["outcome"], explored["landed"]) == ("success", True) and explored["coverage"] >= 0.95


def test_sitl_joins_sih(quadtool, px4):
    with running_px4(px4, SIH, {}):
        flown = quadtool("sitl", "--connect", "udpin:127.0.0.1:14540", "--step", 5).summary
    assert (flown["outcome"], flown["landed"], flown["hover_throttle"]) == ("success", True, approx(0.49, abs=0.03))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_px4_does_not_outlive_sitl(px4, tmp_path, stop):
    process = start_quadtool("sitl", "--px4", px4, cwd=tmp_path)
    wait_for_line(process, "taking off")
    process.send_signal(stop)
    process.communicate()  # the simulator's process holds the pipes open until it has ended PX4
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", PX4_PORT))
    assert process.returncode == (-stop if stop == signal.SIGKILL else 130)


def test_sitl_never_arms_what_may_be_a_real_vehicle(quadtool):
    port, heard, done = free_port(), [], threading.Event()

    def vehicle():
        with closing(Transport.open(f"udpout:127.0.0.1:{port}", 1, 1)) as link:
            while not done.is_set():
                link.mav.heartbeat_send(2, mavlink.MAV_AUTOPILOT_PX4, 0, Mode.HOLD, 3)
                heard.extend((m.get_type(), getattr(m, "command", None)) for m in link.receive())
                time.sleep(0.05)

    (thread := threading.Thread(target=vehicle, daemon=True)).start()
    refused = quadtool("sitl", "--connect", f"udpin:127.0.0.1:{port}")
    done.set()
    thread.join()
    assert refused.code == 2 and "may be a real vehicle" in refused.stderr
    assert set(heard) - {("HEARTBEAT", None)} == {("COMMAND_LONG", mavlink.MAV_CMD_SET_MESSAGE_INTERVAL)}


def test_no_autopilot_answers(quadtool):
    refused = quadtool("sitl", "--connect", f"udpin:127.0.0.1:{free_port()}")
    assert refused.code == 2 and "no autopilot answers" in refused.stderr


def test_a_port_in_use(quadtool):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        port = other.getsockname()[1]
        refused = quadtool("sitl", "--connect", f"udpin:127.0.0.1:{port}")
    assert refused.code == 2 and f"port {port} is in use" in refused.stderr
