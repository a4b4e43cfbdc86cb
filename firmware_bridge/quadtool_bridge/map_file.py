"""Maps on disk: a compressed NumPy archive, with nothing pickled."""

import io
import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.occupancy import FREE, MAX_VOXELS, OCCUPIED, SURVEYED, OccupancyMap
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_bytes, replacing

VERSION = 1
STATES = np.array([0, FREE, OCCUPIED, SURVEYED], np.uint8)  # of the file's 0 to 3


def save_map(path: Path, known: OccupancyMap) -> None:
    with replacing(path) as file:
        file.write(encode_map(known))


def load_map(path: Path) -> OccupancyMap:
    return decode_map(read_bytes(path), path)


def encode_map(known: OccupancyMap) -> bytes:
    cells, data = np.searchsorted(STATES, np.arange(SURVEYED + 1)).astype(np.uint8)[known.cells], io.BytesIO()
    np.savez_compressed(data, version=VERSION, low=known.low, voxel=known.voxel, cells=cells)
    return data.getvalue()


def decode_map(encoded: bytes, path: Path) -> OccupancyMap:
    data = io.BytesIO(encoded)
    try:
        if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > MAX_VOXELS + 4096:
            raise InputError(f"{path}: more than the limit of {MAX_VOXELS:,} voxels")
        data.seek(0)
        archive = np.load(data, allow_pickle=False)
        if (version := archive["version"].item()) != VERSION:
            raise InputError(f"{path}: format version {version!r} is not one that this release reads")
        low, voxel, cells = archive["low"].astype(float), float(archive["voxel"]), archive["cells"]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, AttributeError, EOFError, MemoryError):
        raise InputError(f"{path}: not a quadtool map, or a damaged one") from None
    fits = low.shape == (3,) and np.isfinite(low).all() and 0.01 <= voxel < math.inf
    if not (fits and cells.ndim == 3 and cells.size and cells.dtype == np.uint8 and cells.max() < len(STATES)):
        raise InputError(f"{path}: its corner, voxel size or cells are not those of a map")
    return OccupancyMap(low, voxel, STATES[cells])
