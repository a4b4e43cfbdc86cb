"""Jobs on local processes and on a real Ray cluster, with workers that die."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from platformdirs import user_cache_path

from helpers import start_quadtool, wait_for_line, write_world
from mortal import doubled, own_id, refuse
from quadtool.experiments.results import Results
from quadtool.jobs import workers
from quadtool_bridge.errors import FlightError, InputError
from quadtool_sim import cores

GRID = "hover", "algo=kppo", "budget=0.03", "--seeds", "5"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    """Its address, and the process from which all of it descends. It keeps to this computer."""
    port, home = free_port(), tempfile.TemporaryDirectory(dir="/tmp")  # the path of a socket must be short
    with home as folder, pytest.MonkeyPatch.context() as patch:
        shared = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_AUTH_MODE": "token", "RAY_TMPDIR": folder}
        for name, value in (
            shared | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        ).items():
            patch.setenv(name, value)
        # Without this file, Ray asks the metadata addresses of three clouds which one it is in.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        own = {"HOME": folder, "PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONUNBUFFERED": "1"}
        environment = {"NUMBA_CACHE_DIR": str(user_cache_path("quadtool"))} | dict(os.environ) | own
        options = f"--port={port} --node-ip-address=127.0.0.1 --num-cpus=2 --num-gpus=0 --object-store-memory=200000000"
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--include-dashboard=false"]
        head = psutil.Popen(
            [*command, *options.split()], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        )
        try:
            assert any("runtime started" in line for line in head.stdout)
            yield f"127.0.0.1:{port}", head
        finally:
            for process in [*head.children(recursive=True), head]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.communicate()


@pytest.fixture(params=["processes", "ray"])
def spread(request, monkeypatch):
    monkeypatch.setattr(cores, "CORES", 2)
    with workers(6, "mortal", request.getfixturevalue("cluster")[0] if request.param == "ray" else None) as made:
        yield made


def test_a_job_whose_worker_is_killed_is_run_again(spread, tmp_path):
    (death := tmp_path / "3").touch()
    assert list(spread.map(doubled, range(6), [tmp_path] * 6)) == [0, 2, 4, 6, 8, 10] and not death.exists()


def test_a_worker_that_dies_while_idle_is_replaced(monkeypatch):
    monkeypatch.setattr(cores, "CORES", 2)
    with workers(2, "mortal") as spread:
        (worker,) = spread.map(own_id, [0])
        os.kill(worker, signal.SIGKILL)
        time.sleep(0.5)  # for the pool to notice
        assert list(spread.map(abs, [-1, -2])) == [1, 2]


def test_a_job_that_always_kills_its_worker_is_given_up(spread):
    with pytest.raises(FlightError, match="died"):
        list(spread.map(os._exit, [1]))


def test_a_jobs_own_error_comes_back_as_it_was(spread):
    with pytest.raises(InputError, match=r"^no 1$"):
        list(spread.map(refuse, [1]))


def busy_workers(head):
    found = []
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * ("_on_one_core" in " ".join(process.cmdline()))
    return found


def test_a_sweep_on_ray_loses_nothing_to_a_worker_killed_midway(cluster, quadtool, tmp_path, monkeypatch):
    address, head = cluster
    process = start_quadtool("sweep", *GRID, "--ray", address, "--out", "ray", cwd=tmp_path)
    wait_for_line(process, "1 of 5")
    while not (busy := busy_workers(head)):
        assert process.poll() is None
        time.sleep(0.01)
    busy[0].send_signal(signal.SIGKILL)
    assert "5 of 5" in process.communicate()[1] and process.returncode == 0

    monkeypatch.setattr(cores, "CORES", 1)
    quadtool("sweep", *GRID, "--out", "local")
    on_ray, local = ({key: e.curve for key, e in Results(tmp_path / name).entries.items()} for name in ("ray", "local"))
    assert len(on_ray) == 5 and on_ray == local


def test_eval_on_ray_gives_what_it_does_here(cluster, quadtool):
    Path("worlds").mkdir()
    for k in range(13):
        write_world(Path(f"worlds/{k}.json"), goal=[9 + k / 4, 5, -1.5])
    on_ray = quadtool("eval", "--worlds", "worlds", "--trajectories", "ray", "--ray", cluster[0]).summary
    local = quadtool("eval", "--worlds", "worlds", "--trajectories", "local").summary
    assert on_ray["success_rate"] == 1 and on_ray["mean_time"] == local["mean_time"]
    assert Path("ray/9.csv").read_bytes() == Path("local/9.csv").read_bytes()


def test_a_cluster_that_is_not_there_is_named(quadtool):
    refused = quadtool("eval", "--count", 1, "--ray", address := f"127.0.0.1:{free_port()}")
    assert refused.code == 2 and address in refused.summary["error"]
