"""Point clouds and OctoMaps, written from arrays."""

import itertools

import numpy as np
from pypcd4 import Encoding, PointCloud

from gazebo_files import box, collision, sdf

CHILDREN = [(k & 1, k >> 1 & 1, k >> 2) for k in range(8)]


def wall(east=(3.05,), north=(-1.95, 2), up=(0.05, 3)):
    """Points 10 cm apart, in a file's axes."""
    axes = (np.arange(*span, 0.1) if len(span) == 2 else span for span in (east, north, up))
    return np.array(list(itertools.product(*axes)), np.float32)


def write_cloud(path, points, encoding="ascii"):
    if path.suffix.lower() == ".pcd":
        PointCloud.from_xyz_points(points).save(path, Encoding(encoding))
        return path
    head = f"ply\nformat {encoding} 1.0\nelement vertex {len(points)}\n"
    head += "".join(f"property float {axis}\n" for axis in "xyz") + "end_header\n"
    with path.open("wb") as file:
        file.write(head.encode())
        if encoding == "ascii":
            np.savetxt(file, points, "%.4f")
        else:
            points.astype(">f4" if "big" in encoding else "<f4").tofile(file)
    return path


def write_octomap(path, occupied, free=()):
    """From the whole numbers of voxels of 0.2 m."""
    leaves = {tuple(np.add(key, 1 << 15)): kind for keys, kind in ((free, 1), (occupied, 2)) for key in keys}
    body, nodes = bytearray(), 1

    def write(keys, level):
        nonlocal nodes
        groups = [[key for key in keys if tuple(k >> level & 1 for k in key) == child] for child in CHILDREN]
        kinds = [(3 if level else leaves[group[0]]) if group else 0 for group in groups]
        body.extend(sum(kind << 2 * k for k, kind in enumerate(kinds)).to_bytes(2, "little"))
        nodes += sum(map(bool, kinds))
        for group in filter(None, groups if level else []):
            write(group, level - 1)

    write(list(leaves), 15)
    path.write_bytes(f"# Octomap OcTree binary file\nid OcTree\nsize {nodes}\nres 0.2\ndata\n".encode() + body)
    return path


def write_gazebo_wall(path):
    part = collision(box("0.1 4 3"), "3.05 0 1.5 0 0 0")
    path.write_text(sdf(f"<world name='w'><model name='wall'><link name='l'>{part}</link></model></world>"))
    return path
