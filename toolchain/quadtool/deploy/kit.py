"""What goes into a kit."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from quadtool.console import say
from quadtool.deploy.wheels import Target, Wheel, download_wheels
from quadtool.workspace import claim_folder
from quadtool_bridge.bundle import MANIFEST, Bundle, graph_name, sha256
from quadtool_bridge.files import replacing

TEMPLATE = Path(__file__).with_name("template")
SCRIPT, SUMS = "install.sh", "SHA256SUMS"


def write_kit(kit: Path, bundle: Bundle, target: Target) -> list[Wheel]:
    with _whole_or_absent(kit):
        say(f"Downloading wheels for {target}")
        wheels = download_wheels(kit / "wheels", target)
        pins = (f"{wheel.name}=={wheel.version} --hash=sha256:{sha256(wheel.file.read_bytes())}\n" for wheel in wheels)
        (kit / "requirements.txt").write_text("".join(pins))
        _copy_sources(Path(str(files("quadtool_bridge"))), kit / "quadtool_bridge")
        _copy_sources(TEMPLATE / "support", kit / "support")
        _copy_bundle(bundle, kit / "bundle")
        seal(kit, target, max(wheel.glibc for wheel in wheels))
    return wheels


def seal(kit: Path, target: Target, glibc: int) -> None:
    """List every file's hash, and write the script last: a deploy that is killed leaves nothing that installs."""
    names = {file.relative_to(kit).as_posix() for file in kit.rglob("*") if file.is_file()} - {SCRIPT, SUMS}
    sums = "".join(f"{sha256((kit / name).read_bytes())}  {name}\n" for name in sorted(names)).encode()
    (kit / SUMS).write_bytes(sums)
    script = (TEMPLATE / SCRIPT).read_text(encoding="utf-8")
    for blank, value in {"ARCH": target.arch, "PYTHON": target.python, "GLIBC": glibc, "SUMS": sha256(sums)}.items():
        script = script.replace(f"@{blank}@", str(value))
    with replacing(kit / SCRIPT) as file:
        file.write(script.encode())
    (kit / SCRIPT).chmod(0o755)


@contextmanager
def _whole_or_absent(folder: Path) -> Iterator[None]:
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    claim_folder(folder)
    try:
        yield
    except BaseException:
        for entry in list(folder.iterdir()):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for path in made:
            path.rmdir()
        raise


def _copy_sources(source: Path, copy: Path) -> None:
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"), copy_function=shutil.copyfile)


def _copy_bundle(bundle: Bundle, copy: Path) -> None:
    copy.mkdir()
    graphs = (graph_name(role, kind) for role, entry in bundle.manifest.policies.items() for kind in entry.graphs)
    for name in MANIFEST, *graphs:
        shutil.copyfile(bundle.path / name, copy / name)
