import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

from helpers import SHIPPED
from quadtool.cli import main

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


class Outcome(NamedTuple):
    code: int
    summary: dict
    stderr: str


@pytest.fixture
def quadtool(tmp_path, monkeypatch, capfd):
    """Runs a command with --json in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main([*map(str, arguments), "--json"])
        out, err = capfd.readouterr()
        return Outcome(code, json.loads(out), err)

    return run


@pytest.fixture
def bundle_copy(tmp_path):
    return Path(shutil.copytree(SHIPPED, tmp_path / "copy"))


@pytest.fixture(params=["cpu", "as on a GPU", "cuda"])
def device(request, monkeypatch):
    if request.param == "as on a GPU":
        monkeypatch.setattr("quadtool.learning.network.on_host", lambda _: False)
        return "cpu"
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return request.param


@pytest.fixture(scope="session")
def px4():
    if not os.environ.get("QUADTOOL_PX4"):
        pytest.skip("needs real PX4: set QUADTOOL_PX4 to its executable")
    return Path(os.environ["QUADTOOL_PX4"]).resolve()
