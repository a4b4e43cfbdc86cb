"""Where outputs go by default, and how one command finds the last one's."""

import os
from itertools import count
from pathlib import Path
from typing import Literal

from quadtool.console import say
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_json, write_json
from quadtool_bridge.schema import Schema
from quadtool_bridge.shipped import bundle_named, shipped_bundle

RUNS, BUNDLES = Path("runs"), Path("bundles")
LATEST = Path(".quadtool-latest.json")


class Latest(Schema):
    version: Literal[1] = 1
    run: Path | None = None
    bundle: Path | None = None  # None until the run is exported


def latest() -> Latest:
    """What was last made from this folder, if it is still there."""
    noted = read_json(LATEST, Latest) if LATEST.exists() else Latest()
    run, bundle = (path if path and path.exists() else None for path in (noted.run, noted.bundle))
    return Latest(run=run, bundle=bundle)


def note_latest(run: Path | None, bundle: Path | None = None) -> None:
    if os.access(LATEST.parent, os.W_OK):
        write_json(LATEST, Latest(run=run, bundle=bundle), str(os.getpid()))


def new_folder(parent: Path, name: str) -> Path:
    """Make the first of NAME-1, NAME-2... that does not exist."""
    parent.mkdir(exist_ok=True)
    for number in count(1):
        try:
            (folder := parent / f"{name}-{number}").mkdir()
            break
        except FileExistsError:
            continue
    return folder


def make_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, where a folder is needed")
    folder.mkdir(parents=True, exist_ok=True)


def claim_folder(folder: Path) -> None:
    """Make a folder, or take one that is empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and will not be overwritten: remove it, or choose another --out")
    make_folder(folder)


def claim_file(file: Path, option: str = "--out") -> None:
    if file.exists():
        raise InputError(f"{file} already exists and will not be overwritten: remove it, or choose another {option}")
    make_folder(file.parent)
    if not os.access(file.parent, os.W_OK):
        raise InputError(f"{file.parent} cannot be written to")


def chosen_bundle(named: Path | None) -> Path:
    if named:
        return bundle_named(named)
    last = latest()
    if last.bundle:
        say(f"Taking the last export, {last.bundle}")
        return last.bundle
    if last.run:
        raise InputError(f"the last run, {last.run}, has no bundle: run `quadtool export --onnx`, or name a bundle")
    say(f"Nothing has been trained here: taking the shipped bundle, {shipped_bundle()}")
    return shipped_bundle()


def own_bundle(named: Path | None) -> Path:
    """A real vehicle never gets a shipped bundle by default, since that is for another airframe."""
    if not (named or latest().run):
        raise InputError("nothing has been trained here: name the bundle for your vehicle")
    return chosen_bundle(named)
