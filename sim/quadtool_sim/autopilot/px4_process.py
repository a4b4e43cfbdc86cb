"""Starting a PX4 SITL executable for an airframe, and leaving nothing of it behind."""

import os
import re
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.ports import bound
from quadtool_sim.airframe import Airframe

SIMULATOR_PORT, PX4_PORT, COMPANION_PORT = 4560, 14580, 14540
EXTERNAL_PHYSICS, SIH = "10016", "10040"  # SYS_AUTOSTART: none_iris and sihsim_quadx
# These take a reboot, so they are set as PX4 starts.
WITHOUT_GPS = {"EKF2_EV_CTRL": 0b1011, "EKF2_HGT_REF": 3, "EKF2_GPS_CTRL": 0, "EKF2_MAG_TYPE": 5, "SYS_HAS_GPS": 0}
NO_LOG, HIGH_RATE_LOG = {"SDLOG_MODE": -1}, {"SDLOG_MODE": 0, "SDLOG_PROFILE": 17}


def startup_files(executable: Path) -> Path:
    """PX4's `etc` folder. Refuses at once what could not start."""
    if not executable.is_file() or not os.access(executable, os.X_OK):
        raise InputError(f"{executable} is not an executable: --px4 takes one like build/px4_sitl_default/bin/px4")
    folder = executable.resolve().parents[1] / "etc"
    if not (folder / "init.d-posix/rcS").is_file():
        raise InputError(f"{executable} is not a PX4 SITL build: {folder}/init.d-posix/rcS is missing")
    bound(socket.SOCK_DGRAM, ("127.0.0.1", PX4_PORT)).close()
    return folder


def parameters_for(airframe: Airframe, hover_throttle: float) -> dict[str, float]:
    loop, lever = airframe.rate_loop, airframe.lever
    parameters = {"MPC_THR_HOVER": hover_throttle, "MC_YAW_TQ_CUTOFF": loop.yaw_cutoff, "EKF2_GPS_DELAY": 0}
    for axis, name in enumerate(("ROLL", "PITCH", "YAW")):
        parameters |= {
            f"MC_{name}RATE_{term}": gains[axis] for term, gains in zip("PID", (loop.p, loop.i, loop.d), strict=True)
        }
    for rotor, (forward, right) in enumerate([(1, 1), (-1, -1), (1, -1), (-1, 1)]):
        parameters |= {f"CA_ROTOR{rotor}_PX": forward * lever, f"CA_ROTOR{rotor}_PY": right * lever}
    return parameters


@contextmanager
def running_px4(executable: Path, model: str, parameters: dict[str, float]) -> Iterator[Callable[[], None]]:
    """Run PX4 in a scratch folder. Yields a check that raises, with PX4's last words, if it has exited.

    PX4 keeps a ULog of its own only if QUADTOOL_ULOGS names a folder for it.
    """
    ulogs = os.environ.get("QUADTOOL_ULOGS")
    parameters = parameters | (HIGH_RATE_LOG if ulogs else NO_LOG)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PX4_")}
    environment |= {f"PX4_PARAM_{name}": f"{value:g}" for name, value in parameters.items()}
    with tempfile.TemporaryDirectory(prefix="quadtool-px4-") as folder, Path(folder, "console").open("w+") as console:
        if ulogs:
            Path(ulogs).mkdir(parents=True, exist_ok=True)
            Path(folder, "log").symlink_to(Path(ulogs).resolve())
        process = subprocess.Popen(
            [executable.resolve(), "-d", startup_files(executable)],
            cwd=folder,
            env=environment | {"PX4_SYS_AUTOSTART": model},
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
        )

        def require_running() -> None:
            if process.poll() is not None:
                console.seek(0)
                lines = re.sub(r"\x1b\[[\d;]*m", "", console.read()).strip().splitlines() or ["it printed nothing"]
                raise FlightError(f"PX4 exited with code {process.returncode}: {lines[-1]}")

        try:
            yield require_running
        finally:
            process.kill()  # in lockstep it cannot shut down once its simulator has stopped
            process.wait()
