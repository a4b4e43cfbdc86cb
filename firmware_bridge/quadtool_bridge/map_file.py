"""Maps on disk: a compressed NumPy archive, with nothing pickled."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.occupancy import FREE, MAX_VOXELS, OCCUPIED, SURVEYED, MapOrigin, OccupancyMap
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import parse_json, read_bytes, replacing

VERSIONS = 1, 2  # the second has an origin
STATES = np.array([0, FREE, OCCUPIED, SURVEYED], np.uint8)  # of the file's 0 to 3


def save_map(path: Path, known: OccupancyMap) -> None:
    with replacing(path) as file:
        file.write(encode_map(known))


def load_map(path: Path) -> OccupancyMap:
    return decode_map(read_bytes(path), path)


def encode_map(known: OccupancyMap) -> bytes:
    cells, data = np.searchsorted(STATES, np.arange(SURVEYED + 1)).astype(np.uint8)[known.cells], io.BytesIO()
    origin: dict[str, Any] = {"origin": known.origin.model_dump_json()} if known.origin else {}
    np.savez_compressed(data, version=VERSIONS[len(origin)], low=known.low, voxel=known.voxel, cells=cells, **origin)
    return data.getvalue()


def decode_map(encoded: bytes, path: Path) -> OccupancyMap:
    data = io.BytesIO(encoded)
    try:
        if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > MAX_VOXELS + 4096:
            raise InputError(f"{path}: more than the limit of {MAX_VOXELS:,} voxels")
        data.seek(0)
        archive = np.load(data, allow_pickle=False)
        if (version := archive["version"].item()) not in VERSIONS:
            raise InputError(f"{path}: format version {version!r} is not one that this release reads")
        low, voxel, cells = archive["low"].astype(float), float(archive["voxel"]), archive["cells"]
        origin = parse_json(str(archive["origin"]), MapOrigin, path) if version == 2 else None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, AttributeError, EOFError, MemoryError):
        raise InputError(f"{path}: not a quadtool map, or a damaged one") from None
    fits = low.shape == (3,) and np.isfinite(low).all() and 0.01 <= voxel < math.inf
    if not (fits and cells.ndim == 3 and cells.size and cells.dtype == np.uint8 and cells.max() < len(STATES)):
        raise InputError(f"{path}: its corner, voxel size or cells are not those of a map")
    return OccupancyMap(low, voxel, STATES[cells], origin)
