"""Which kind of file a path is. Each reader is imported only when it is needed, since together they take seconds."""

import importlib
import re
from pathlib import Path

from quadtool.inspection.description import Description
from quadtool.training.names import RECORD
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_text

_BY_SUFFIX = {
    **dict.fromkeys((".pcd", ".ply", ".bt", ".world", ".npz"), "places.site"),
    **dict.fromkeys((".plan", ".waypoints", ".mission", ".wpl"), "missions.mission"),
    **dict.fromkeys((".params", ".param", ".parm"), "parameters.parameters"),
    **dict.fromkeys((".urdf", ".xacro"), "vehicles.model"),
    ".sdf": "gazebo.sdf",
    ".toml": "vehicles.settings",
    **dict.fromkeys((".ulg", ".ulg.xz", ".ulg.gz"), "logs.px4_log"),
    ".mcap": "logs.flight_log",
}
_BY_FOLDER = {"manifest.json": "policies.bundle", RECORD: "policies.run"}


def describe(path: Path) -> Description:
    if (path / "model.sdf").is_file():
        path /= "model.sdf"
    if path.name in _BY_FOLDER and path.is_file():
        path = path.parent
    module, function = _reader_of(path).split(".")
    return getattr(importlib.import_module(f"quadtool.inspection.{module}"), f"describe_{function}")(path)


def _reader_of(path: Path) -> str:
    path.stat()  # so that a missing file is called that
    if path.is_dir():
        if readers := [reader for name, reader in _BY_FOLDER.items() if (path / name).is_file()]:
            return readers[0]
        raise InputError(f"{path}: a folder that is not a bundle, a run or a Gazebo model: name one of its files")
    suffix = next((end for end in _BY_SUFFIX if path.name.lower().endswith(end)), path.suffix.lower())
    if suffix == ".json":
        return "missions.mission" if '"fileType"' in read_text(path) else "places.site"
    if suffix == ".txt":
        return "missions.mission" if re.match(r"\s*(QGC\s|\{)", read_text(path)) else "parameters.parameters"
    if suffix not in _BY_SUFFIX:
        known = ", ".join(sorted([*_BY_SUFFIX, ".json", ".txt"]))
        raise InputError(f"{path}: not a kind of file that quadtool reads ({known})")
    return _BY_SUFFIX[suffix]
