from argparse import Namespace
from pathlib import Path

from quadtool.inspection.kinds import describe
from quadtool.inspection.pictures import write_picture
from quadtool.workspace import chosen_bundle, claim_file
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError, printable


def _named(name: Path) -> Path:
    """What is no file may be a shipped bundle or a preset."""
    if (path := chosen_bundle(name)).exists():
        return path
    from quadtool_sim.airframe import PRESETS  # slow to import

    return {preset.stem: preset for preset in PRESETS.rglob("*.toml")}.get(str(name), path)


def run(options: Namespace) -> Result:
    path, picture = _named(options.file), options.picture
    if picture and picture.suffix.lower() != ".png":
        raise InputError(f"{picture}: the picture is a PNG, so name it .png")
    found = describe(path)
    lines = [f"{path}: {found.format}", *(f"  {line}" for line in found.lines)]
    summary = {"file": str(path), "kind": found.kind, "format": found.format} | found.facts
    if picture:
        if not found.draw:
            raise InputError(f"{path}: {found.format} make no picture: leave out --picture")
        claim_file(picture, "--picture")
        write_picture(picture, printable(f"{path.name}: {found.format}"), found.draw)
        lines.append(f"Wrote {picture}")
        summary["picture"] = str(picture)
    return Result(True, "\n".join(map(printable, lines)), summary)
