"""OctoMap's binary trees (.bt). Each inner node is two bits for each of its eight children, depth first."""

from pathlib import Path

import numpy as np

from quadtool.importing.headers import count_in, entries, number_in, single, split_header
from quadtool.importing.voxels import Voxels
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_bytes
from quadtool_bridge.jit import kernel

FIRST_LINE = "# Octomap OcTree binary file"
MAX_NODES = 50_000_000
RESOLUTIONS = 0.001, 10.0  # m
DEPTH = 16
FREE_LEAF, OCCUPIED_LEAF, INNER = 1, 2, 3


def read_octomap(path: Path) -> tuple[Voxels, Voxels]:
    """The occupied voxels and the free ones. All others are unknown."""
    try:
        return _parse(read_bytes(path))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(data: bytes) -> tuple[Voxels, Voxels]:
    lines, file = split_header(data, "data")
    if not " ".join(lines[0][1]).startswith(FIRST_LINE):
        raise ValueError(f"it does not begin with {FIRST_LINE!r}: OctoMap's convert_octree writes such files")
    header = entries(lines)
    nodes, size = count_in(*single(header, "size")), number_in(*single(header, "res"))
    if not RESOLUTIONS[0] <= size <= RESOLUTIONS[1]:
        raise ValueError(f"line {header['res'][0]}: res must be from {RESOLUTIONS[0]:g} to {RESOLUTIONS[1]:g} m")
    if nodes > MAX_NODES:
        raise ValueError(f"more than the limit of {MAX_NODES:,} nodes")
    if nodes < 2:
        raise ValueError("the tree is empty")
    body = file.read()
    inner = np.frombuffer(body, "<u2", len(body) // 2)
    leaves = np.empty((5, min(nodes, 8 * len(inner))), np.int32)
    read, found = _walk(inner, leaves)
    if read + found != nodes or not found or body[2 * read :].strip():
        raise ValueError(f"the tree is not one of {nodes:,} nodes, as its header says: it is cut short or damaged")
    occupied, free = (
        Voxels.from_z_up(cubes[:3], cubes[3].copy(), size)
        for cubes in (leaves[:4, :found].compress(leaves[4, :found] == kind, 1) for kind in (OCCUPIED_LEAF, FREE_LEAF))
    )
    return occupied, free


@kernel
def _walk(inner: Array, leaves: Array) -> tuple[int, int]:
    """Gives each leaf its corner, side and kind. Returns the counts of inner nodes and leaves; zeros if damaged."""
    stack = np.full((8 * DEPTH, 4), -(1 << DEPTH - 1), np.int32)
    stack[0, 3], waiting, read, found = 1 << DEPTH, 1, 0, 0
    while waiting and read < len(inner):
        waiting -= 1
        x, y, z, half = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3] // 2
        for child in range(7, -1, -1):  # so that the first is taken first
            kind = inner[read] >> 2 * child & 3
            cube = x + half * (child & 1), y + half * (child >> 1 & 1), z + half * (child >> 2), half
            if kind == INNER and half > 1:
                for k in range(4):
                    stack[waiting, k] = cube[k]
                waiting += 1
            elif kind:
                if kind == INNER or found == leaves.shape[1]:
                    return 0, 0
                for k in range(4):
                    leaves[k, found] = cube[k]
                leaves[4, found] = kind
                found += 1
        read += 1
    return (0, 0) if waiting else (read, found)
