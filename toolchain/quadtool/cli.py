"""The command line: its options, its exit codes, and where its output goes."""

import argparse
import importlib
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from quadtool_bridge.errors import FlightError, InputError

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def _between(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return kind(text)

    return number


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="quadtool", description="Train quadrotor flight policies, export them, and fly them on PX4.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    seed = _between(int, 0, 2**31 - 1)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        result = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        result.add_argument("--json", action="store_true", help="print the summary as one JSON object")
        return result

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
        option("--map", type=Path, metavar="FILE", help="start from this map, which `explore` made")
        return result

    def on_px4(parser: argparse.ArgumentParser, default: str) -> None:
        option = parser.add_mutually_exclusive_group().add_argument
        option("--px4", type=Path, metavar="PATH", help=f"start this px4 executable; default: {default}")
        option("--connect", metavar="URL", help="join a running PX4 SITL, as in udpin:127.0.0.1:14540")

    option = command("train", "train a controller and a planner, or resume a stopped run").add_argument
    option("policy", nargs="?", choices=["controller", "planner"], help="default: both")
    option("--airframe", metavar="NAME|FILE", help="x500 (default), px4-sih, crazyflie, kppo, or a TOML file")
    option("--sensor", metavar="NAME|FILE", help="the LiDAR: paper (default), mid360, or a TOML file")
    option("--algo", choices=["sac"], default="sac")
    option("--recipe", choices=["fast"], default="fast")
    option("--budget", type=_between(float, 0.001, 100), metavar="FACTOR", help="scales the number of updates")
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
    option("--count", type=_between(int, 1, 100_000), metavar="N", help="default: all the files, or 200")
    option("--planner", choices=["learned", "mpc"], default="learned", help="mpc is the paper's A* + MPC baseline")
    option("--shield", action=argparse.BooleanOptionalAction, help="default: on, except for the baseline")

    explore = flying("explore", "fly from frontier to frontier until a place is mapped, and save the map")
    on_px4(explore, "virtual time")
    option = explore.add_argument
    option("--world", type=Path, metavar="FILE", help="default: a generated maze")
    option("--bounds", type=float, nargs=6, metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"), help="default: the world's")
    option("--time-limit", type=_between(float, 1, 3600), default=900, metavar="SECONDS", help="default: 900")
    option("--out", type=Path, default=Path("map.npz"), metavar="FILE", help="default: map.npz")

    sitl = flying("sitl", "fly a bundle in real time over MAVLink, against a simulated autopilot")
    on_px4(sitl, "a stand-in that is not PX4")
    option = sitl.add_mutually_exclusive_group().add_argument
    option("--world", type=Path, metavar="FILE", help="default: a generated forest")
    option("--step", type=_between(float, 0.2, 50), metavar="METRES", help="time a step to the north, in the open")
    sitl.add_argument(
        "--control", choices=["learned", "px4"], default="learned", help="which controller tracks targets"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        options = _parser().parse_args(argv)
        result = importlib.import_module(f"quadtool.commands.{options.command}").run(options)
    except InputError as error:
        return _stop(str(error), BAD_INPUT, argv)
    except OSError as error:
        return _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BAD_INPUT, argv)
    except FlightError as error:
        return _stop(str(error), FAILED, argv)
    except KeyboardInterrupt as interruption:
        return _stop(str(interruption) or "interrupted", INTERRUPTED, argv)
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(result.text, file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(result.summary))
    return DONE if result.succeeded else FAILED


def _stop(cause: str, code: int, argv: Sequence[str]) -> int:
    print("quadtool:", "".join(c if c.isprintable() else repr(c)[1:-1] for c in cause), file=sys.stderr)
    if "--json" in argv:
        print(json.dumps({"error": cause}))
    return code
