"""Starts an installed kit's command line, in a Python that has only its standard library on the path."""

import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = Path(__file__).parents[1]

# Numba imports these if it can, and a system's are often too old for it, or built for another numpy. This is outside
# `main` because a spawned child imports this file too.
sys.modules.update(dict.fromkeys(["coverage", "scipy"]))  # type: ignore[arg-type]


@contextmanager
def writable(cache: Path) -> Iterator[Path]:
    """Numba reads a cache only in a folder that it could write to, so other users get a folder of links to it."""
    if os.access(cache, os.W_OK):
        yield cache
    else:
        with tempfile.TemporaryDirectory(prefix="quadtool-") as folder:
            yield shutil.copytree(cache, Path(folder, cache.name), copy_function=os.symlink)


def main() -> int:
    sys.path.append(str(RELEASE / "packages"))
    if users_path := os.environ.get("PYTHONPATH"):  # ROS's, whose rclpy needs some of the system's packages
        sys.path += [*filter(None, users_path.split(os.pathsep)), *site.getsitepackages()]
    os.environ.setdefault("QUADTOOL_BUNDLE", str(RELEASE / "bundle"))
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # newer onnxruntimes upload it otherwise
    with writable(RELEASE / "kernels") as kernels:
        os.environ["NUMBA_CACHE_DIR"] = str(kernels)
        from quadtool_bridge import cli

        return cli.main()


if __name__ == "__main__":
    sys.exit(main())
