"""Point clouds in PCD and PLY files.

pypcd4 and trimesh decode the binary data. The headers are checked here first, since both libraries take a file that is
cut short for a smaller cloud; and rows of text go to NumPy, which is quicker and takes any spacing.
"""

import io
import math
import struct
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.importing.headers import Line, count_in, entries, single, split_header
from quadtool.importing.voxels import Voxels, distinct
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError

VOXEL = 0.1  # m
MAX_POINTS = 50_000_000
MAX_BYTES = 4 << 30
MAX_COLUMNS = 10_000
ROUNDING = 1e-3  # of a voxel, so that 0.7 falls in the same one as text and as float32
LIBRARY_ERRORS = ValueError, LookupError, TypeError, RuntimeError, AttributeError, SyntaxError, OverflowError, NameError


def read_cloud(path: Path) -> Array:
    """(3, n), in the file's own axes, without the points that stand for no return: NaN, infinity, or three zeros."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"larger than the limit of {MAX_BYTES >> 30} GB")
        with np.errstate(all="ignore"):
            points = (_pcd if path.suffix.lower() == ".pcd" else _ply)(path.read_bytes())
            returned = np.isfinite(points).all(axis=0) & (points != 0).any(axis=0)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not returned.any():
        raise InputError(f"{path}: none of its points is a return: all are NaN, infinite or zero")
    return points if returned.all() else points.compress(returned, axis=1)


def voxels_of(points: Array, origin: Array) -> Voxels:
    """`origin`, in the points' axes, becomes the world's."""
    corners = np.empty(points.shape, np.int32)
    for axis in range(3):
        places = np.multiply(points[axis], 1 / VOXEL, dtype=float)
        places += ROUNDING - origin[axis] / VOXEL
        corners[axis] = np.floor(places, out=places)
    voxels = distinct(corners)
    return Voxels.from_z_up(voxels, np.ones(voxels.shape[1], np.int32), VOXEL)


def _pcd(data: bytes) -> Array:
    lines, file = split_header(data, "DATA")
    header = entries(lines)
    fields = [name.lower() for name in header.get("fields", (0, []))[1]]
    _check_axes(fields)
    header.setdefault("count", (0, ["1"] * len(fields)))
    for key in "size", "type", "count":
        if len(header.setdefault(key, (0, []))[1]) != len(fields):
            raise ValueError(f"its header needs a {key.upper()} for each of its {len(fields)} FIELDS")
    sizes, widths = ([count_in(header[key], word) for word in header[key][1]] for key in ("size", "count"))
    places = [fields.index(axis) for axis in "xyz"]
    if sum(widths) > MAX_COLUMNS or any(widths[k] != 1 for k in places):
        raise ValueError(
            f"line {header['count'][0]}: COUNT must be 1 for x, y and z, and {MAX_COLUMNS:,} in all at most"
        )
    count = _pcd_count(header)
    line, encoding = single(header, "DATA")
    if encoding.lower() == "ascii":
        return _text_points(file, count, [sum(widths[:k]) for k in places], sum(widths))
    if encoding.lower() not in ("binary", "binary_compressed"):
        raise ValueError(f"line {line[0]}: DATA must be ascii, binary or binary_compressed")
    names = [name if name in ("x", "y", "z") else f"other{k}" for k, name in enumerate(fields)]
    layout = {"fields": names, "size": sizes, "type": [kind.upper() for kind in header["type"][1]], "count": widths}
    return _binary_pcd(layout, encoding.lower(), count, memoryview(data)[file.tell() :])


def _pcd_count(header: dict[str, Line]) -> int:
    sides = [count_in(*single(header, key)) for key in ("WIDTH", "HEIGHT") if key.lower() in header]
    count = math.prod(sides) if sides and "points" not in header else count_in(*single(header, "POINTS"))
    if len(sides) == 2 and math.prod(sides) != count:
        raise ValueError(f"line {header['points'][0]}: POINTS is not WIDTH times HEIGHT")
    return _checked(count)


def _binary_pcd(layout: dict[str, Any], encoding: str, count: int, body: memoryview) -> Array:
    from pypcd4 import MetaData, PointCloud

    needed = count * sum(size * width for size, width in zip(layout["size"], layout["count"], strict=True))
    if needed > MAX_BYTES:
        raise ValueError(f"its points would take more than the limit of {MAX_BYTES >> 30} GB")
    end = unpacked = needed
    if encoding != "binary" and len(body) >= 8:
        end, unpacked = np.add(struct.unpack_from("<II", body), (8, 0))
    # PCL pads its files with zeros.
    if unpacked != needed or len(body) < end or bytes(body[end:]).strip(b"\0\r\n "):
        raise ValueError(f"its data are not the {count:,} points that its header says: it is cut short or damaged")
    try:
        header = MetaData(**layout, points=count, width=count, data=encoding).compose_header()
        table = PointCloud.from_fileobj(io.BytesIO(header.encode() + body)).pc_data
    except (*LIBRARY_ERRORS, struct.error):
        raise ValueError("its data cannot be decoded: check SIZE and TYPE, or the file is damaged") from None
    return np.array([table[axis] for axis in "xyz"])


def _ply(data: bytes) -> Array:
    lines, file = split_header(data, "end_header")
    lines = [line for line in lines if line[1][0] not in ("comment", "obj_info")]
    encoding = " ".join(lines[1][1][:2]) if lines[0][1] == ["ply"] else ""
    if encoding not in ("format ascii", "format binary_little_endian", "format binary_big_endian"):
        raise ValueError("not a PLY file: it does not begin with 'ply' and a format")
    counts, properties = _ply_elements(lines[2:-1])
    names = [words[-1] for words in properties.get("vertex", [])]
    _check_axes(names)
    count, faces = _checked(counts["vertex"]), counts.get("face", 0)
    if faces > MAX_POINTS:
        raise ValueError(f"more than the limit of {MAX_POINTS:,} faces")
    if unread := [name for name in ("edge", "tristrips") if counts.get(name)]:
        raise ValueError(f"its {unread[0]} element is geometry that is not read: save it as points or faces")
    header = ["ply", f"{encoding} 1.0"]
    for name in filter(counts.get, counts):
        header += [f"element {name} {counts[name]}", *map(" ".join, properties[name])]
    head, others = "\n".join([*header, "end_header\n"]).encode(), sum(counts.values()) - count
    if encoding != "format ascii":
        return _decoded_ply(head + memoryview(data)[file.tell() :], count, faces)
    if next(filter(counts.get, counts)) != "vertex" or any(len(words) != 3 for words in properties["vertex"]):
        raise ValueError("in a text file the vertices must come first, and have no lists: save it as binary")
    begins = file.tell()
    points = _text_points(file, count, [names.index(axis) for axis in "xyz"], len(names), others)
    file.seek(begins)
    return _decoded_ply(head + b"".join(_rows(file)), count, faces) if faces else points


def _ply_elements(lines: list[Line]) -> tuple[dict[str, int], dict[str, list[list[str]]]]:
    counts: dict[str, int] = {}
    properties: dict[str, list[list[str]]] = {}
    for line in lines:
        match line[1]:
            case ["element", name, count] if name not in counts:
                counts[name], properties[name] = count_in(line, count), []
            case ["property", _, _] | ["property", "list", _, _, _] if counts:
                properties[next(reversed(counts))].append(line[1])
            case words:
                raise ValueError(f"line {line[0]}: expected a new element or a property, not {' '.join(words)[:60]!r}")
    return counts, properties


def _decoded_ply(data: bytes, count: int, faces: int) -> Array:
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    try:
        loaded = load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True)
        vertices = loaded["vertices"]
        triangles = triangulate_quads(loaded["faces"]).reshape(-1, 3) if faces else np.zeros((0, 3), int)
        whole = len(vertices) == count and len(triangles) >= faces and ((triangles >= 0) & (triangles < count)).all()
    except LIBRARY_ERRORS:
        whole = False
    if not whole:
        mixed = ", or mixes faces of different numbers of sides" * bool(faces)
        raise ValueError(f"its data are not what its header says: it is cut short or damaged{mixed}")
    points = np.vstack([vertices, _over(vertices[triangles].astype(float))]) if faces else vertices
    return np.ascontiguousarray(points.T)


def _over(triangles: Array) -> Array:
    """Points all over triangles, less than a voxel apart. By its corners alone, a wall would be open air."""
    opposite = np.linalg.norm(np.roll(triangles, 1, axis=1) - np.roll(triangles, -1, axis=1), axis=2)
    if not np.isfinite(opposite).all():
        raise ValueError("a face has a corner that is not a number")
    large = opposite.max(axis=1) > VOXEL
    triangles, opposite = triangles[large], opposite[large]
    tip, *ends = np.take_along_axis(triangles, opposite.argsort(axis=1)[..., None], axis=1).swapaxes(0, 1)
    left, right = (_along(tip, end, opposite.max(axis=1)) for end in ends)
    return _along(left, right, np.linalg.norm(right - left, axis=1))


def _along(starts: Array, ends: Array, lengths: Array) -> Array:
    steps = lengths // (0.7 * VOXEL) + 1
    if (steps + 1).sum() > MAX_POINTS:
        raise ValueError(
            f"covering its faces would take more than the limit of {MAX_POINTS:,} points: is it in metres?"
        )
    line = np.repeat(np.arange(len(steps)), steps.astype(int) + 1)
    shares = (np.arange(len(line)) - np.cumsum(steps + 1)[line] + 1) / steps[line]  # from -1 to 0
    return ends[line] + shares[:, None] * (ends - starts)[line]


def _check_axes(names: list[str]) -> None:
    if any(names.count(axis) != 1 for axis in "xyz"):
        raise ValueError(f"its points must have one x, y and z each, and have {' '.join(names)[:80]!r}")


def _checked(count: int) -> int:
    if not 0 < count <= MAX_POINTS:
        raise ValueError(f"more than the limit of {MAX_POINTS:,} points" if count else "it holds no points")
    return count


def _rows(file: io.BytesIO) -> Iterator[bytes]:
    return filter(bytes.strip, file)


def _text_points(file: io.BytesIO, count: int, columns: list[int], width: int, others: int = 0) -> Array:
    """`others` is the number of rows that follow the points."""
    rows = _rows(file)
    if not (first := next(rows, b"")):
        raise ValueError("it ends after its header")
    try:
        if len(first.split()) != width:
            raise ValueError
        # The last column is read too, so that a short row is noticed.
        wanted = columns + [width - 1] * (width - 1 not in columns)
        table = np.loadtxt(chain([first], islice(rows, count - 1)), usecols=wanted, comments=None, ndmin=2)
    except ValueError:
        before, _, row = file.getvalue()[: file.tell()].rstrip().rpartition(b"\n")
        number, found = before.count(b"\n") + 2, row.decode(errors="replace").strip()[:60]
        raise ValueError(f"line {number}: expected {width} numbers with spaces between, not {found!r}") from None
    if (total := len(table) + sum(1 for _ in rows)) != count + others:
        raise ValueError(f"it has {total:,} rows, and its header says {count + others:,}")
    return np.ascontiguousarray(table.T[:3])
