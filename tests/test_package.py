"""The product as it is installed, and its examples."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from helpers import write_world

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_wheel_built_from_the_sdist_flies_its_own_bundle(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    (tmp_path / "worlds").mkdir()
    write_world(tmp_path / "worlds/w.json")
    command = "-m", "quadtool", "eval", "--worlds", "worlds", "--json"
    summary = json.loads(python(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}))
    assert summary["success_rate"] == 1 and Path(summary["bundle"]).is_relative_to(site)
    assert {"quadtool", "quadtool_sim", "quadtool_bridge"} <= {path.name for path in site.iterdir()}


@pytest.mark.parametrize("module, heavy", [("cli", "numpy"), ("commands.sitl", "torch"), ("commands.eval", "torch")])
def test_a_command_imports_only_what_it_needs(module, heavy):
    assert python("-c", f"import sys, quadtool.{module}; print({heavy!r} in sys.modules)") == "False\n"


def test_the_example_flies_its_circle_from_any_folder(tmp_path):
    assert float(python(ROOT / "examples/own_loop.py", cwd=tmp_path).split()[-2]) < 10


def test_the_example_learner_solves_its_task():
    assert float(python(ROOT / "examples/own_learner.py").split()[2]) > 50
