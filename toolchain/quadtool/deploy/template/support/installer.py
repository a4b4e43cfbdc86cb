"""The part of install.sh that follows its checks. It has only the standard library.

Each install is a new folder, which the commands are pointed at only once it has passed `verify`. It is built in its
final place, because Numba's cache is keyed by the paths of the sources.
"""

import fcntl
import getpass
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

NAME, PYTHON_NAME = "quadtool-onboard", "quadtool-python"
SUPPORT = Path(__file__).resolve().parent
KIT = SUPPORT.parent
PYTHON = [str(Path(sys.executable).resolve()), "-I", "-S", "-X", "utf8"]  # resolved: a venv may not last

# Importing byte-compiles what is used, which is a small part of the wheels.
IMPORT_ALL = """
import importlib, pkgutil, sys
sys.path.append(sys.argv[1])
import quadtool_bridge
for module in pkgutil.walk_packages(quadtool_bridge.__path__, "quadtool_bridge."):
    importlib.import_module(module.name)
"""


def unpack(release: Path) -> None:
    """Only files whose hashes were checked: copying a kit can add others, such as macOS's `._` files."""
    for line in (KIT / "SHA256SUMS").read_text(encoding="utf-8").splitlines():
        name = Path(line.split(maxsplit=1)[1])
        if name.suffix == ".whl":
            with zipfile.ZipFile(KIT / name) as wheel:
                wheel.extractall(release / "packages")
        else:
            copy = release / "packages" / name if name.parts[0] == "quadtool_bridge" else release / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(KIT / name, copy)


def write_script(script: Path, *lines: str) -> None:
    script.write_bytes(os.fsencode("\n".join(["#!/bin/sh", *lines, ""])))
    script.chmod(0o755)


def build(release: Path) -> None:
    print("Unpacking", flush=True)
    unpack(release)
    (kernels := release / "kernels").mkdir()
    launch = shlex.join([*PYTHON, str(release / "support/launcher.py")])
    write_script(release / NAME, f'exec {launch} "$@"')
    # Not isolated, since a user's script needs its own modules. The kit's come first: a system's pydantic is too old.
    write_script(
        release / PYTHON_NAME,
        f"release={shlex.quote(str(release))}",
        'export PYTHONPATH="$release/packages${PYTHONPATH:+:$PYTHONPATH}"',
        'export QUADTOOL_BUNDLE="${QUADTOOL_BUNDLE:-$release/bundle}"',
        f'exec {shlex.quote(PYTHON[0])} "$@"',
    )
    print("Compiling, and checking the bundle. This can take some minutes.", flush=True)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(kernels), "ORT_DISABLE_TELEMETRY": "1"}
    subprocess.run([*PYTHON, "-c", IMPORT_ALL, release / "packages"], env=environment, check=True)
    subprocess.run([release / NAME, "verify", release / "bundle"], check=True)


def write_unit(folder: Path, command: Path) -> None:
    unit = (SUPPORT / f"{NAME}.service").read_text(encoding="utf-8")
    user = os.environ.get("SUDO_USER") or getpass.getuser()
    unit = unit.replace("@USER@", user).replace("@COMMAND@", str(command).replace("%", "%%"))
    (folder / f"{NAME}.service").write_bytes(os.fsencode(unit))
    shutil.copyfile(SUPPORT / f"{NAME}.env", folder / f"{NAME}.env")


def install(prefix: Path) -> None:
    command, releases, share = prefix / "bin" / NAME, prefix / "lib" / NAME, prefix / "share" / NAME
    for folder in command.parent, releases, share:
        folder.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(releases, os.O_RDONLY), fcntl.LOCK_EX)  # or one install would delete another's folder
    previous = command.resolve().parent  # kept, since it may be running
    release = Path(tempfile.mkdtemp(prefix="release-", dir=releases))
    try:
        release.chmod(0o755)
        build(release)
        for name in PYTHON_NAME, NAME:
            (release / f"{name}.link").symlink_to(release / name)
        write_unit(share, command)
        os.sync()  # companions are switched off by pulling the battery
    except BaseException:
        shutil.rmtree(release)
        raise
    for name in PYTHON_NAME, NAME:
        (release / f"{name}.link").replace(command.with_name(name))
    for folder in list(releases.glob("release-*")):
        if folder.name not in (release.name, previous.name):
            shutil.rmtree(folder)
    print(f"Installed {command}, and {PYTHON_NAME} for your scripts. An optional systemd unit is in {share}.")


if __name__ == "__main__":
    os.umask(0o022)  # the service may run as another user
    for kind in signal.SIGTERM, signal.SIGHUP:
        signal.signal(kind, signal.default_int_handler)
    try:
        install(Path(sys.argv[1]).resolve())
    except OSError as error:
        sys.exit(f"install.sh: {error}")
    except subprocess.CalledProcessError as error:
        cause = signal.strsignal(-error.returncode) if error.returncode < 0 else "see above"
        sys.exit(f"install.sh: the kit does not work on this computer ({cause}), so nothing was installed or replaced")
    except KeyboardInterrupt:
        sys.exit("install.sh: interrupted")
