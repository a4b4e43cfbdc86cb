import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import tomli
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from helpers import SHIPPED
from quadtool.deploy.kit import TEMPLATE, seal
from quadtool.deploy.wheels import Target, download_wheels, onboard_requirements

ROOT = Path(__file__).parents[2]
HERE = Target(sysconfig.get_platform().rpartition("-")[2], sysconfig.get_python_version())
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="kits install on Linux")
BARE_ENVIRONMENT = {"PATH": os.defpath, "PYTHON": sys.executable}

# Stands in for the onboard package, so that only one test has kernels to compile.
STUB_CLI = """
import json, multiprocessing, os, pathlib, sys

def origins(names):
    return {name: __import__(name).__file__ for name in names}

def main():
    bundle = pathlib.Path(os.environ["QUADTOOL_BUNDLE"], "name").read_text()
    if sys.argv[1] == "verify":
        return bundle == "broken"
    with multiprocessing.get_context("spawn").Pool(1) as child:
        print(json.dumps({"bundle": bundle} | child.apply(origins, [sys.argv[2:]])))
"""
SHOW_BUNDLE = "import os, pinned; print(open(os.environ['QUADTOOL_BUNDLE'] + '/name').read())"


def run(*command, cwd="/", **environment):
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=BARE_ENVIRONMENT | environment)


def output(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_wheel(folder, name, version, *requirements, tag="py3-none-any"):
    folder.mkdir(exist_ok=True)
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += [f"Requires-Dist: {requirement}" for requirement in requirements]
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(headers))
        wheel.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0")


def stub_kit(kit, bundle="first", target=HERE, glibc=17):
    shutil.copytree(TEMPLATE / "support", kit / "support")
    write_wheel(kit / "wheels", "pinned", "1")
    for name, text in {"quadtool_bridge/cli.py": STUB_CLI, "bundle/name": bundle}.items():
        (kit / name).parent.mkdir()
        (kit / name).write_text(text)
    seal(kit, target, glibc)
    return kit / "install.sh"


@pytest.fixture
def index(tmp_path_factory, monkeypatch):
    """The only place where pip looks."""
    folder = tmp_path_factory.mktemp("index")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return folder


def test_the_onboard_requirements_are_the_projects_and_cover_every_import():
    project = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(onboard_requirements()) <= set(map(Requirement, project))
    imported = set()
    for source in (ROOT / "firmware_bridge").rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    owners = packages_distributions()
    needed = {canonicalize_name(owners[name][0]) for name in imported - sys.stdlib_module_names - {"quadtool_bridge"}}
    assert needed - {"pydantic-core"} == {requirement.name for requirement in onboard_requirements()}


@pytest.mark.parametrize("python, backport", [("3.10", {"backport": "1"}), ("3.13", {})])
def test_wheels_are_chosen_for_the_target(index, tmp_path, monkeypatch, python, backport):
    conditional = "backport; python_version < '3.11' and platform_machine == 'aarch64'", "absent; extra == 'test'"
    write_wheel(index, "numba", "0.1", "numpy<0.2", *conditional, tag="cp310-abi3-manylinux_2_35_aarch64")
    write_wheel(index, "numba", "0.2", tag="cp310-abi3-manylinux_2_36_aarch64")
    write_wheel(index, "numba", "0.3", tag="cp310-abi3-manylinux_2_17_x86_64")
    for name, version in ("numpy", "0.1"), ("numpy", "0.2"), ("backport", "1"):
        write_wheel(index, name, version)
    monkeypatch.setattr("quadtool.deploy.wheels.onboard_requirements", lambda: map(Requirement, ["numpy>0", "numba>0"]))
    wheels = download_wheels(tmp_path, Target("aarch64", python))
    assert {wheel.name: str(wheel.version) for wheel in wheels} == {"numba": "0.1", "numpy": "0.1"} | backport
    assert len(list(tmp_path.iterdir())) == len(wheels) and max(wheel.glibc for wheel in wheels) == 35


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([SHIPPED, "--out", "kit", "--python", "3.9"], "3.10 or later"),
        ([SHIPPED, "--out", "kit", "--python", "3.11.2"], "written as 3.N"),
        ([SHIPPED, "--out", "kit", "--arch", "armv7l"], "invalid choice"),
        ([SHIPPED, "--out", "copy"], "will not be overwritten"),
        (["copy", "--out", "kit"], "was altered"),
        ([SHIPPED, "--out", "new/kit"], "could not download the wheels for Python 3.11 on aarch64"),
    ],
)
def test_a_deploy_that_fails_changes_nothing(quadtool, bundle_copy, index, arguments, cause):
    (bundle_copy / "planner.int8.onnx").write_bytes(b"other")
    before = set(Path().rglob("*"))
    refused = quadtool("deploy", *arguments)
    assert refused.code == 2 and cause in refused.summary["error"]
    assert set(Path().rglob("*")) == before


@ON_LINUX
def test_a_kit_made_by_the_wheel_installs_offline_with_a_warm_cache(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    deploy = "deploy", "--out", "a kit", "--arch", HERE.arch, "--python", HERE.python, "--json"
    summary = json.loads(
        output(sys.executable, "-m", "quadtool", *deploy, cwd=tmp_path, **os.environ | {"PYTHONPATH": str(site)})
    )
    assert Path(summary["bundle"]).is_relative_to(site) and summary["bytes"] < 200e6
    assert not {"torch", "scipy", "onnx"} & set(summary["packages"])
    kit = tmp_path / "a kit"
    assert not any(os.fsencode(tmp_path) in file.read_bytes() for file in kit.rglob("*") if file.is_file())
    pins = (kit / "requirements.txt").read_text()
    assert pins.count("--hash=sha256:") == len(list(kit.glob("wheels/*"))) and "://" not in pins

    output("a kit/install.sh", "a prefix", cwd=tmp_path)
    shutil.rmtree(kit)
    command = tmp_path / "a prefix/bin/quadtool-onboard"
    release = command.resolve().parent
    assert list(release.glob("packages/quadtool_bridge/runtime/__pycache__/loop.*.pyc"))
    for module in "client", "sensors.sender", "sensors.odometry":
        script = f"import sys, quadtool_bridge.{module} as it; assert 'numba' not in sys.modules; print(it.__file__)"
        assert output(tmp_path / "a prefix/bin/quadtool-python", "-c", script).startswith(str(release))

    # As a user who may not write to the cache. Root always may, unless it gives up the capability.
    (release / "kernels").chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    log = output(*unprivileged, command, "verify", NUMBA_DEBUG_CACHE="1", TMPDIR=str(tmp_path))
    assert "reproduces its reference vectors" in log and "data saved" not in log
    assert f"data loaded from '{tmp_path}/quadtool-" in log and not list(tmp_path.glob("quadtool-*/"))


@ON_LINUX
def test_an_upgrade_replaces_the_install_only_if_it_works(tmp_path):
    prefix = tmp_path / "it's a $prefix"
    for bundle, working, kept in ("first", "first", 1), ("broken", "first", 1), ("2nd", "2nd", 2), ("3rd", "3rd", 2):
        install = run(stub_kit(tmp_path / bundle, bundle), prefix)
        assert (install.returncode, "nothing was installed" in install.stderr) == (bundle != working,) * 2
        assert json.loads(output(prefix / "bin/quadtool-onboard", "show")) == {"bundle": working}
        assert output(prefix / "bin/quadtool-python", "-c", SHOW_BUNDLE) == f"{working}\n"
        assert len(list(prefix.glob("lib/quadtool-onboard/*"))) == kept


@ON_LINUX
def test_pythonpath_adds_packages_and_shadows_none_even_in_a_child(tmp_path):
    output(stub_kit(tmp_path / "kit"), tmp_path)
    (ros := tmp_path / "ros").mkdir()
    for name in "rclpy", "pinned", "json", "scipy":
        (ros / f"{name}.py").touch()
    show = tmp_path / "bin/quadtool-onboard", "show"
    origins = json.loads(output(*show, "rclpy", "pinned", "json", cwd=ros, PYTHONPATH=str(ros)))
    assert [name for name, origin in origins.items() if Path(origin).parent == ros] == ["rclpy"]
    assert "ModuleNotFoundError" in run(*show, "scipy", PYTHONPATH=str(ros)).stderr
    assert "ModuleNotFoundError" in run(*show, "pip").stderr


@ON_LINUX
def test_a_users_script_has_the_kits_packages_and_then_its_own(tmp_path):
    output(stub_kit(tmp_path / "kit"), tmp_path)
    (ros := tmp_path / "ros").mkdir()
    for file in ros / "rclpy.py", ros / "pinned.py", tmp_path / "beside.py":
        file.touch()
    script = tmp_path / "script.py"
    script.write_text("import sys, beside, pinned, rclpy; print(pinned.__file__); sys.exit(int(sys.argv[1]))")
    ran = run(tmp_path / "bin/quadtool-python", script, "7", PYTHONPATH=str(ros))
    assert ran.returncode == 7 and Path(ran.stdout).is_relative_to(tmp_path / "lib"), ran.stderr


@ON_LINUX
@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"target": Target("riscv64", HERE.python)}, "another --arch"),
        ({"target": Target(HERE.arch, "3.99")}, "another --python"),
        ({"glibc": 99}, "needs glibc 2.99"),
    ],
)
def test_a_kit_for_another_computer_is_refused(tmp_path, changes, cause):
    refused = run(stub_kit(tmp_path / "kit", **changes), tmp_path / "prefix")
    assert refused.returncode == 2 and cause in refused.stderr and not (tmp_path / "prefix").exists()


@ON_LINUX
@pytest.mark.parametrize("name", ["SHA256SUMS", "wheels/pinned-1-py3-none-any.whl", "support/installer.py"])
def test_a_damaged_kit_is_refused(tmp_path, name):
    script = stub_kit(tmp_path / "kit")
    file = script.parent / name
    file.write_bytes(file.read_bytes().partition(b"\n")[0] + b"\n")
    refused = run(script, tmp_path / "prefix")
    assert refused.returncode == 2 and name in refused.stderr and "damaged" in refused.stderr
    assert not (tmp_path / "prefix").exists()


@ON_LINUX
def test_install_needs_a_prefix_and_a_python(tmp_path):
    script = stub_kit(tmp_path / "kit")
    assert all("usage" in run(script, *arguments).stderr for arguments in ([], ["--help"], [""], ["a", "b"]))
    assert "does not run" in run(script, tmp_path, PYTHON=str(tmp_path / "none")).stderr
    assert "Not a directory" in run(script, script).stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    output(stub_kit(tmp_path / "kit"), prefix := tmp_path / "100% a prefix")
    checked = run("systemd-analyze", "verify", prefix / "share/quadtool-onboard/quadtool-onboard.service")
    assert checked.returncode == 0 and "quadtool" not in checked.stderr, checked.stderr
