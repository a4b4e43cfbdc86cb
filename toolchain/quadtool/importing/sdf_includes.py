"""Finding the file that an SDF <include> means, on this computer alone."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from quadtool.importing.xml_tree import Node, parse_xml, read_xml

SEARCH_PATHS = "GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"

_STOCK_URI = re.compile(
    r"(?:model://|https://fuel\.[a-z.]+/[\d.]+/openrobotics/models/)(sun|ground[ _]plane)(?:/\d*)?", re.IGNORECASE
)
_SUN = "<sdf><light/></sdf>"
_GROUND = (
    "<sdf><model name='ground_plane'><link><collision><geometry><plane/></geometry></collision></link></model></sdf>"
)


def included_file(include: Node, top: Path) -> Path | None:
    """Looks around the including file and the one that the user named, and then where Gazebo would."""
    scheme, _, name = include.need("uri").text.rpartition("://")
    if scheme not in ("", "file", "model", "package") or not name:
        return None
    beside = [file.absolute().parent / up for file in (include.path, top) for up in ("", "models", "..", "../models")]
    listed = [Path(part) for key in SEARCH_PATHS for part in os.environ.get(key, "").split(os.pathsep) if part]
    return next(filter(None, (model_file(folder / name) for folder in beside + listed)), None)


def model_file(path: Path) -> Path | None:
    """The file itself, or in a model's folder, the newest that its model.config lists."""
    is_file = os.path.isfile  # unlike Path.is_file, it takes a name that is too long
    if is_file(path / "model.config"):
        listed = read_xml(path / "model.config").all("sdf")
        newest = max(listed, key=lambda sdf: [int(n) for n in re.findall(r"\d{1,9}", sdf.get("version"))], default=None)
        if newest and is_file(path / newest.text):
            return (path / newest.text).resolve()
    return next((file.resolve() for file in (path, path / "model.sdf") if is_file(file)), None)


def stock_model(include: Node) -> Node:
    """Gazebo's own sun or ground plane. Any other model that has no file is an error."""
    uri = include.need("uri").text
    if stock := _STOCK_URI.fullmatch(unquote(uri)):
        return parse_xml("\n" * (include.line - 1) + (_SUN if stock[1].lower() == "sun" else _GROUND), include.path)
    if uri.lower().startswith(("http://", "https://")):
        raise include.error(f"{uri[:200]!r} is remote, and nothing is downloaded: save it, and include it by model://")
    raise include.error(f"cannot find {uri[:200]!r} beside the file, on GZ_SIM_RESOURCE_PATH or on GAZEBO_MODEL_PATH")
