"""Choosing and downloading wheels for another computer."""

import importlib.metadata
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from email import message_from_bytes
from importlib.resources import files
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from quadtool_bridge.errors import InputError

# Minor versions of glibc 2: manylinux2014's, and JetPack 6's. Raspberry Pi OS Bookworm has 2.36.
OLDEST_GLIBC, NEWEST_GLIBC = 17, 35


@dataclass(frozen=True)
class Target:
    arch: str
    python: str

    def __post_init__(self) -> None:
        if not re.fullmatch("3[.][1-9][0-9]", self.python):
            raise InputError(f"--python must be 3.10 or later, written as 3.N, not {self.python!r}")

    def __str__(self) -> str:
        return f"Python {self.python} on {self.arch}"

    @property
    def python_digits(self) -> str:
        return self.python.replace(".", "")

    def needs(self, requirement: Requirement) -> bool:
        environment = {
            "extra": "",
            "implementation_name": "cpython",
            "implementation_version": f"{self.python}.0",
            "os_name": "posix",
            "platform_machine": self.arch,
            "platform_python_implementation": "CPython",
            "platform_system": "Linux",
            "python_full_version": f"{self.python}.0",
            "python_version": self.python,
            "sys_platform": "linux",
        }
        return not requirement.marker or requirement.marker.evaluate(environment)


class Wheel:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.name, self.version, _, self._tags = parse_wheel_filename(file.name)

    @property
    def requirements(self) -> list[Requirement]:
        with zipfile.ZipFile(self.file) as archive:
            name = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
            return [Requirement(line) for line in message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])]

    @property
    def glibc(self) -> int:
        """The oldest that it runs on."""
        matches = (re.match(r"manylinux_2_(\d+)", tag.platform) for tag in self._tags)
        return min(int(match[1]) if match else OLDEST_GLIBC for match in matches)


def onboard_requirements() -> list[Requirement]:
    lines = (files("quadtool_bridge") / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


def download_wheels(folder: Path, target: Target) -> list[Wheel]:
    """Follows dependencies itself, because pip reads their markers for this computer, whatever the target."""
    allowed: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    wheels: dict[str, Wheel] = {}
    requirements = [_as_tried_here(requirement, target) for requirement in onboard_requirements()]
    while True:
        for requirement in filter(target.needs, requirements):
            allowed[canonicalize_name(requirement.name)] &= requirement.specifier
        unmet = [name for name in allowed if name not in wheels or wheels[name].version not in allowed[name]]
        if not unmet:
            return list(wheels.values())
        for name in wheels.keys() & unmet:
            wheels[name].file.unlink()
        _pip_download([f"{name}{allowed[name]}" for name in unmet], folder, target)
        wheels = {wheel.name: wheel for wheel in map(Wheel, sorted(folder.iterdir()))}
        requirements = [requirement for name in unmet for requirement in wheels[name].requirements]


def _as_tried_here(requirement: Requirement, target: Target) -> Requirement:
    """No release newer than the one that `eval` and `sitl` ran, unless a newer Python may need it."""
    if Version(target.python).release > sys.version_info[:2]:
        return requirement
    return Requirement(f"{requirement},<={Version(importlib.metadata.version(requirement.name)).public}")


def _pip_download(requirements: list[str], folder: Path, target: Target) -> None:
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(OLDEST_GLIBC, NEWEST_GLIBC + 1))]
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--disable-pip-version-check"),
        *("--no-deps", "--only-binary=:all:", f"--dest={folder}"),
        *("--implementation=cp", f"--python-version={target.python}", f"--abi=cp{target.python_digits}"),
        *(f"--platform={platform}_{target.arch}" for platform in reversed(platforms)),
        *requirements,
    ]
    pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        errors = re.findall("^ERROR: (.*)", pip.stderr, re.MULTILINE) or [pip.stderr.strip().rpartition("\n")[2]]
        raise InputError(
            f"pip could not download the wheels for {target}; check --python and the network: {errors[-1]}"
        )
