"""The command line on board, and all that `quadtool`'s shares with it: its exit codes, and where its output goes."""

import argparse
import atexit
import gc
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from quadtool_bridge.errors import BAD_INPUT, DONE, FAILED, INTERRUPTED, FlightError, InputError, printable
from quadtool_bridge.garbage import imported


class Result(NamedTuple):
    succeeded: bool
    text: str
    summary: dict[str, Any]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def between(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return kind(text)

    return number


class CommandLine:
    def __init__(self, name: str, purpose: str) -> None:
        self._parser = _Parser(prog=name, description=purpose)
        self._commands = self._parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(self, package: str, name: str, purpose: str) -> argparse.ArgumentParser:
        """It is run by `run(options)` of the module of its name in the package's `commands`."""
        result = self._commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        result.add_argument("--json", action="store_true", help="print the summary as one JSON object")
        result.set_defaults(module=f"{package}.commands.{name}")
        return result

    def run(self, argv: Sequence[str] | None) -> int:
        argv = sys.argv[1:] if argv is None else argv
        atexit.register(gc.freeze)  # or Python would spend half a second sweeping Numba's objects
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
        try:
            options = self._parser.parse_args(argv)
            result = imported(options.module).run(options)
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
    print("quadtool:", printable(cause), file=sys.stderr)
    if "--json" in argv:
        print(json.dumps({"error": cause}))
    return code


def add_logs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--logs", type=Path, default=Path("logs"), metavar="DIR", help="for flight logs; default: logs")


def add_point_option(add: Callable[..., object], flag: str, meaning: str) -> None:
    add(flag, type=between(float, -10_000, 10_000), nargs=3, metavar=("N", "E", "D"), help=meaning)


def add_errand_options(parser: argparse.ArgumentParser, goal: str) -> Callable[..., object]:
    """Returns what adds another, of which only one may be given."""
    option = parser.add_mutually_exclusive_group().add_argument
    add_point_option(option, "--goal", goal)
    option("--mission", type=Path, metavar="FILE", help="a QGroundControl .plan, or a QGC WPL 110 list")
    return option


def add_conduct_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--control", choices=["learned", "px4"], default="learned", help="what tracks the target; default: learned")
    option("--position", choices=["gps", "external"], default="gps", help="external is odometry, with no GPS")
    option("--return-home", action="store_true", help="from the goal, fly back and land")


def add_commands_option(parser: argparse.ArgumentParser) -> None:
    meaning = "take commands from clients; default: port 14600, from this computer only"
    parser.add_argument("--commands", nargs="?", const="14600", metavar="[HOST:]PORT", help=meaning)


def add_onboard_commands(
    line: CommandLine, find_bundle: Callable[[Path | None], Path], default: str, read_map: Callable[[Path], object]
) -> None:
    def with_bundle(name: str, purpose: str) -> argparse.ArgumentParser:
        result = line.command("quadtool_bridge", name, purpose)
        result.add_argument("bundle", nargs="?", type=Path, metavar="BUNDLE", help=f"default: {default}")
        result.set_defaults(find_bundle=find_bundle, read_map=read_map)
        return result

    def on_vehicle(name: str, purpose: str) -> argparse.ArgumentParser:
        result = with_bundle(name, purpose)
        option = result.add_argument
        option("--connect", metavar="URL", help="PX4: serial:DEVICE:BAUD, or udpin:, udpout: or tcp:HOST:PORT")
        option("--sensor", metavar="URL", help="livox:HOST_IP, ros2:TOPIC or socket:PORT")
        option("--signing-key", type=Path, metavar="FILE", help="sign MAVLink with this key or passphrase")
        option("--precision", choices=["fp32", "int8"], default="fp32")
        add_logs_option(result)
        errand = add_errand_options(result, "m from the take-off point; default: hover")
        errand("--px4-mission", action="store_true", help="the mission and the fence that were uploaded to PX4")
        add_conduct_options(result)
        add_commands_option(result)
        option("--odometry", metavar="URL", help="with --position external: ros2:TOPIC or socket:PORT")
        option("--map", type=Path, metavar="FILE", help="a prior map, from `--save-map`, `quadtool map` or `explore`")
        add_point_option(option, "--take-off", "where in that map the vehicle stands; default: by its origin")
        for flag, low, high, cautious, unit in (
            ("speed", 0.5, 20, 1.5, "m/s"),
            ("tilt", 10, 50, 20, "degrees"),
            ("distance", 1, 1000, 10, "m north, south, east and west of the take-off point"),
            ("height", 0.3, 500, 5, "m above it"),
        ):
            limit = between(float, low, high)
            option(f"--max-{flag}", type=limit, default=cautious, metavar="N", help=f"{unit}; default: {cautious}")
        option("--shadow", action="store_true", help="compute and log, and send no setpoint")
        return result

    option = on_vehicle(
        "preflight", "check PX4, the link, the sensor and this computer, with the props off"
    ).add_argument
    option("--params", type=Path, metavar="FILE", help="audit this QGroundControl parameter file, and nothing else")
    option("--write", action="store_true", help="set the parameters that fail, and read them back")
    option("--seconds", type=between(float, 1, 120), default=10, metavar="N", help="of the workload; default: 10")

    fly = on_vehicle("fly", "run preflight, and take control when the pilot switches to Offboard in a hover")
    fly.add_argument("--save-map", type=Path, metavar="FILE", help="write what was mapped, with its origin")
    fly.set_defaults(write=False, seconds=0.6)

    with_bundle("verify", "check a bundle on this computer, and compile the kernels that fly")
    replay = line.command("quadtool_bridge", "replay", "run a flight log through the navigator again, and compare")
    replay.add_argument("log", type=Path, metavar="LOG")


def _installed_bundle(named: Path | None) -> Path:
    if not (path := named or os.environ.get("QUADTOOL_BUNDLE")):
        raise InputError("name a bundle")
    return Path(path)


def _read_map(path: Path) -> object:
    from quadtool_bridge.map_file import load_map  # slow to import, for --help

    return load_map(path)


def main(argv: Sequence[str] | None = None) -> int:
    line = CommandLine("quadtool-onboard", "Check a vehicle, and fly it with a quadtool bundle.")
    add_onboard_commands(line, _installed_bundle, "the kit's", _read_map)
    return line.run(argv)
