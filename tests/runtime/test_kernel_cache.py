"""Compiled kernels are kept, and are never stale."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from quadtool_bridge.jit import kernel, will_be_kept
from quadtool_part import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""
PROGRAM = "from quadtool_kernels import scaled; print(scaled(3), 'loaded' if scaled.stats.cache_hits else 'compiled')"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "quadtool_kernels.py").write_text(KERNELS)

    def run(factor=2, cache="cache", program=PROGRAM):
        (tmp_path / "quadtool_part.py").write_text(f"FACTOR = {factor}")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        return subprocess.check_output(
            [sys.executable, "-Bc", program], cwd=tmp_path, env=environment, text=True
        ).strip()

    return run


def test_a_change_in_an_imported_module_compiles_the_kernel_again(run):
    assert [run(2), run(2), run(5)] == ["6 compiled", "6 loaded", "15 compiled"]


def test_a_cache_that_cannot_be_made_stops_nothing(run):
    assert run(cache="quadtool_kernels.py/cache") == "6 compiled"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_that_a_power_cut_left_empty_is_made_again(run, tmp_path, pattern):
    run()
    next(tmp_path.rglob(pattern)).write_bytes(b"")
    assert [run(), run()] == ["6 compiled", "6 loaded"]


def test_only_a_kernel_that_a_cache_lacks_and_can_take_is_worth_compiling_ahead(run):
    program = "from quadtool_kernels import *; print(will_be_kept(scaled)); scaled(3)"
    caches = "cache", "cache", "quadtool_kernels.py/cache"
    assert [run(cache=cache, program=program) for cache in caches] == ["True", "False", "False"]
