"""Lists of arrays on disk. Nothing in such a file is pickled."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import replacing

VERSION = 1


def save_arrays(path: Path, arrays: Sequence[Array]) -> None:
    with replacing(path) as file:
        np.savez(file, *arrays, version=VERSION)


def load_arrays(path: Path) -> list[Array]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if stored["version"] != VERSION:
                raise InputError(f"{path}: format version {stored['version']} is not one that this release reads")
            return [stored[f"arr_{k}"] for k in range(len(stored.files) - 1)]
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise InputError(f"{path} is damaged") from None
