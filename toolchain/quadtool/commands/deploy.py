from argparse import Namespace

from quadtool.console import say
from quadtool.deploy.kit import write_kit
from quadtool.deploy.wheels import Target
from quadtool.workspace import chosen_bundle
from quadtool_bridge.bundle import PRECISIONS, Bundle
from quadtool_bridge.cli import Result


def run(options: Namespace) -> Result:
    target, out = Target(options.arch, options.python), options.out
    path = chosen_bundle(options.bundle)
    bundle, _ = (Bundle.load(path, precision) for precision in PRECISIONS)
    if "planner" not in bundle.graphs:
        say(f"{path} has no planner, so `fly` will refuse it")
    wheels = write_kit(out, bundle, target)
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    text = f"Wrote {out}: {size / 1e6:.0f} MB, for {target}. Copy it to the companion, and run its install.sh PREFIX."
    summary = {"kit": str(out), "bundle": str(path), "arch": target.arch, "python": target.python, "bytes": size}
    return Result(True, text, summary | {"packages": {wheel.name: str(wheel.version) for wheel in wheels}})
