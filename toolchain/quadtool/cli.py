"""The commands and their options."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from quadtool.training.names import ALGORITHMS, SUBJECTS
from quadtool_bridge.cli import (
    CommandLine,
    add_commands_option,
    add_conduct_options,
    add_errand_options,
    add_logs_option,
    add_onboard_commands,
    add_point_option,
    between,
)
from quadtool_bridge.errors import InputError

FAULTS = (
    *("nan-output", "lidar-loss", "estimator-reset", "takeover"),
    *("stall", "link-loss", "kill", "restart", "gps-loss", "low-battery", "rc-loss", "odometry-loss"),
)
USUAL_DRIFT = 1.0  # %


def drift_in(options: argparse.Namespace) -> float:
    """As a share of the distance flown."""
    if options.position == "external":
        return (USUAL_DRIFT if options.drift is None else options.drift) / 100
    if options.drift is not None:
        raise InputError("--drift is that of odometry, so it needs --position external")
    return 0.0


def _add_conduct_options(parser: argparse.ArgumentParser) -> None:
    add_conduct_options(parser)
    meaning = f"of an external position, by the distance flown; default: {USUAL_DRIFT:g}"
    parser.add_argument("--drift", type=between(float, 0, 10), metavar="PERCENT", help=meaning)


def _own_bundle(named: Path | None) -> Path:
    from quadtool.workspace import own_bundle  # slow to import, for --help

    return own_bundle(named)


def _read_map(path: Path) -> object:
    from quadtool.importing.sites import read_prior_map  # slow to import, for --help

    return read_prior_map(path)


def _add_device_option(option: Callable[..., object]) -> None:
    option("--device", choices=["cpu", "cuda"], default="cpu", help="where the networks learn; default: cpu")


def _add_ray_option(option: Callable[..., object]) -> None:
    option("--ray", metavar="ADDRESS", help="run on this Ray cluster, as in 10.0.0.5:6379; default: local processes")


def _add_experiment_commands(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    def experiment(name: str, purpose: str, out: str) -> Callable[..., object]:
        option = command(name, purpose).add_argument
        option("--seeds", type=between(int, 1, 100), metavar="N", help="seeds 0 to N − 1; default: 3")
        option("--worlds", type=Path, metavar="DIR", help="fly planners through these world files")
        option("--out", type=Path, metavar="DIR", help=f"results that are already there are kept; default: {out}")
        _add_device_option(option)
        _add_ray_option(option)
        return option

    option = experiment("sweep", "train and judge a policy for every combination of settings", "sweeps/POLICY")
    option("policy", choices=SUBJECTS)
    option("grid", nargs="*", metavar="NAME=VALUES", help="as in algo=sac,ppo gamma=0.95,0.98")

    option = experiment("reproduce", "make the tables of both papers, in about six hours on two cores", "reproduction")
    option("--tables", type=between(int, 1, 6), nargs="+", metavar="N", help="only these, of 1 to 6")
    option("--quick", action="store_true", help="a short check that it all runs, whose figures mean nothing")
    option("--as-is", action="store_true", help="run nothing, and make the tables from the results so far")


def _add_import_commands(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    def vehicle(name: str, purpose: str) -> Callable[..., object]:
        option = command(name, purpose).add_argument
        option("--out", type=Path, required=True, metavar="FILE", help="the airframe file to write")
        option("--mass", type=between(float, 0.005, 100), metavar="KG", help="ready to fly, with the battery")
        option("--wheelbase", type=between(float, 0.02, 4), metavar="METRES", help="between opposite rotors' axes")
        return option

    option = vehicle("airframe", "write an airframe file, from a vehicle model or from three measurements")
    option("model", nargs="?", type=Path, metavar="MODEL", help="a Gazebo SDF or a URDF file")
    option("--hover-throttle", type=between(float, 0.05, 0.95), metavar="SHARE", help="PX4's MPC_THR_HOVER")
    option("--params", type=Path, metavar="FILE", help="take PX4's gains from this QGroundControl parameter file")

    option = vehicle("identify", "fit an airframe to a PX4 flight log")
    option("log", type=Path, metavar="LOG", help="a .ulg file")
    option("--airframe", metavar="NAME|FILE", help="take from this what the log cannot tell")

    option = command("map", "make a prior map from a point cloud, an OctoMap or a Gazebo world").add_argument
    option("site", type=Path, metavar="SITE")
    option("--origin", type=float, nargs=3, metavar=("X", "Y", "Z"), help="the take-off point, in the site's axes")
    option("--distance", type=between(float, 1, 5000), default=5000, metavar="METRES", help="keep only this much of it")
    option("--out", type=Path, required=True, metavar="FILE")

    option = command("inspect", "say what is understood of a file").add_argument
    option("file", type=Path, metavar="FILE")
    option("--picture", type=Path, metavar="PNG", help="also draw it")

    option = command("report", "turn a run, an evaluation or a flight log into one HTML page").add_argument
    option("source", nargs="?", type=Path, metavar="SOURCE", help="default: the last run")
    option("--out", type=Path, metavar="FILE", help="default: beside the source")


def _command_line() -> CommandLine:
    line = CommandLine("quadtool", "Train quadrotor flight policies, export them, and fly them on PX4.")
    command = partial(line.command, "quadtool")
    seed = between(int, 0, 2**31 - 1)

    def flying(name: str, purpose: str) -> argparse.ArgumentParser:
        result = command(name, purpose)
        option = result.add_argument
        option(
            "bundle",
            nargs="?",
            type=Path,
            metavar="BUNDLE",
            help="default: the last export, or the shipped x500; also shipped: x500-mid360",
        )
        option("--precision", choices=["fp32", "int8"], default="fp32")
        option("--trajectories", type=Path, metavar="DIR", help="write each true trajectory to DIR/WORLD.csv")
        option("--seed", type=seed, default=0, metavar="N", help="of the noise and of generated worlds")
        option("--map", type=Path, metavar="FILE", help="a prior map: from `explore` or `map`, or any site")
        return result

    def on_px4(parser: argparse.ArgumentParser, default: str) -> None:
        option = parser.add_mutually_exclusive_group().add_argument
        option("--px4", type=Path, metavar="PATH", help=f"start this px4 executable; default: {default}")
        option("--connect", metavar="URL", help="join a running PX4 SITL, as in udpin:127.0.0.1:14540")
        add_logs_option(parser)

    option = command("train", "train a controller and a planner, or resume a stopped run").add_argument
    option("policy", nargs="?", choices=SUBJECTS, help="default: the first two. The rest are the KPPO paper's tasks")
    option("--airframe", metavar="NAME|FILE", help="x500 (default), px4-sih, crazyflie, kppo, or a TOML file")
    option("--sensor", metavar="NAME|FILE", help="the LiDAR: paper (default), mid360, or a TOML file")
    option("--algo", choices=ALGORITHMS, help="default: sac")
    option("--recipe", choices=["fast", "paper"], help="paper is for comparison, not for flight; default: fast")
    option("--set", action="append", default=[], metavar="NAME=VALUE", help="change one of the learner's settings")
    _add_device_option(option)
    option("--budget", type=between(float, 0.001, 100), metavar="FACTOR", help="scales the number of updates")
    option("--seed", type=seed, metavar="N", help="default: 0")
    option("--out", type=Path, metavar="RUN", help="default: a new folder in runs/")

    option = command(
        "export", "write a run's policies as fp32 and int8 ONNX, and fly each through its gate"
    ).add_argument
    option("run", nargs="?", type=Path, metavar="RUN", help="default: the last one trained")
    option("--onnx", action="store_true", help="the format, and the default")
    option("--out", type=Path, metavar="BUNDLE", help="default: a new folder in bundles/")

    evaluate = flying("eval", "fly a bundle through many worlds, in virtual time")
    option = evaluate.add_mutually_exclusive_group().add_argument
    option("--worlds", type=Path, metavar="DIR", help="a folder of world files")
    option("--suite", default="mixed", metavar="NAME", help="generated worlds: mixed (default), forest, crowd, maze...")
    option = evaluate.add_argument
    option("--count", type=between(int, 1, 100_000), metavar="N", help="default: all the files, or 200")
    option("--planner", choices=["learned", "mpc"], default="learned", help="mpc is the paper's A* + MPC baseline")
    option("--shield", action=argparse.BooleanOptionalAction, help="default: on, except for the baseline")
    _add_conduct_options(evaluate)
    _add_ray_option(option)

    explore = flying("explore", "fly from frontier to frontier until a place is mapped, and save the map")
    on_px4(explore, "virtual time")
    option = explore.add_argument
    option("--world", type=Path, metavar="FILE", help="default: a generated maze")
    option("--start", type=float, nargs=3, metavar=("N", "E", "D"), help="default: the world's, or over its origin")
    option("--bounds", type=float, nargs=6, metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"), help="default: the world's")
    option("--time-limit", type=between(float, 1, 3600), default=900, metavar="SECONDS", help="default: 900")
    option("--out", type=Path, default=Path("map.npz"), metavar="FILE", help="default: map.npz")

    sitl = flying("sitl", "fly a bundle in real time over MAVLink, against a simulated autopilot")
    on_px4(sitl, "a stand-in that is not PX4")
    option = sitl.add_mutually_exclusive_group().add_argument
    option("--world", type=Path, metavar="FILE", help="a world file or a site; default: a generated forest")
    option("--step", type=between(float, 0.2, 50), metavar="METRES", help="time a step to the north, in the open")
    add_errand_options(sitl, "in place of the world's; with no world, over an open field")
    option = sitl.add_argument
    add_point_option(option, "--start", "where the flight begins, in a hover; default: the world's")
    _add_conduct_options(sitl)
    add_commands_option(sitl)
    option("--fault", choices=FAULTS, metavar="NAME", help=f"inject one in cruise: {', '.join(FAULTS)}")
    option("--baud", type=between(int, 9600, 4_000_000), metavar="N", help="fly through a serial line of this speed")

    option = command(
        "deploy", "write a kit that installs a bundle and the runtime on a companion, offline"
    ).add_argument
    option("bundle", nargs="?", type=Path, metavar="BUNDLE", help="default: the last export, or the shipped x500")
    option("--out", type=Path, required=True, metavar="KIT")
    option("--arch", choices=["x86_64", "aarch64"], default="aarch64", help="the companion's; default: aarch64")
    option("--python", default="3.11", metavar="3.N", help="the companion's; default: 3.11. JetPack 6 has 3.10")

    _add_experiment_commands(command)
    _add_import_commands(command)
    add_onboard_commands(line, _own_bundle, "the last export", _read_map)
    return line


def main(argv: Sequence[str] | None = None) -> int:
    return _command_line().run(argv)
