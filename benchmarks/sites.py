"""Time `map` and `inspect` on a made-up scan of a wood, 200 m square, in each encoding."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, PointCloud

from measure import quadtool, row

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, nargs="+", default=[1_000_000, 10_000_000])
options = parser.parse_args()


def wood(count: int) -> np.ndarray:
    """Half the points are on the ground, and half on 1,000 trunks."""
    rng, half = np.random.default_rng(0), count // 2
    ground = np.column_stack([rng.uniform(-100, 100, (half, 2)), rng.normal(-1.5, 0.02, half)])
    trunks, angles = rng.uniform(-100, 100, (1000, 2))[rng.integers(1000, size=half)], rng.uniform(0, 2 * np.pi, half)
    bark = trunks + 0.25 * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack([ground, np.column_stack([bark, rng.uniform(-1.5, 10, half)])]).astype(np.float32)


def write(path: Path, points: np.ndarray, encoding: str) -> None:
    if path.suffix == ".pcd":
        return PointCloud.from_xyz_points(points).save(path, Encoding(encoding))
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    with path.open("wb") as file:
        file.write(f"ply\nformat {encoding} 1.0\nelement vertex {len(points)}\n{properties}end_header\n".encode())
        if encoding == "ascii":
            np.savetxt(file, points, "%.4f")
        else:
            file.write(points.tobytes())


row("File", "Points", "`map`", "`inspect`", "Occupied voxels", "Boxes as a world")
for count in options.points:
    points = wood(count)
    for suffix, encoding in (
        ("pcd", "binary"),
        ("pcd", "binary_compressed"),
        ("ply", "binary_little_endian"),
        ("ply", "ascii"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            write(site := Path(folder) / f"wood.{suffix}", points, encoding)
            made, seen = quadtool("map", site, "--out", Path(folder) / "map.npz"), quadtool("inspect", site)
        times, boxes = (f"{run['wall']:.1f} s" for run in (made, seen)), f"{seen['boxes']:,} at {seen['box_voxel']:g} m"
        row(f"{suffix.upper()}, {encoding}", f"{count:,}", *times, f"{seen['obstacles']:,}", boxes)
