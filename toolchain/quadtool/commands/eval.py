import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from quadtool.console import tracked
from quadtool.evaluation.course import Entrant
from quadtool.evaluation.parallel import fly_worlds, group_count, workers
from quadtool.evaluation.tally import report, tally
from quadtool.workspace import chosen_bundle, make_folder
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_bridge.map_file import load_map
from quadtool_sim.world.generators import EVALUATION, KINDS, suite
from quadtool_sim.world.world import load_world


def run(options: Namespace) -> Result:
    began = time.monotonic()
    bundle = Bundle.load(chosen_bundle(options.bundle), options.precision)
    learned, known = options.planner == "learned", options.map and load_map(options.map)
    shielded = learned if options.shield is None else options.shield  # the paper's baseline has none
    planner = bundle.graph("planner") if learned else None
    entrant = replace(Entrant.of(bundle), planner=planner, shielded=shielded, known=known)
    if options.suite not in (names := ["mixed", *KINDS]):
        raise InputError(f"there is no suite {options.suite!r}: choose from {', '.join(names)}")
    files = _world_files(options.worlds)[: options.count] if options.worlds else []
    count, radius = len(files) or options.count or 200, entrant.airframe.radius
    with workers(group_count(count)) as spread:
        worlds = list(spread(load_world, files)) or suite(options.suite, EVALUATION, count, radius, options.seed)
        for world in worlds:
            world.require_room(radius)
        if options.trajectories:
            make_folder(options.trajectories)
        verdicts = list(
            tracked(fly_worlds(spread, entrant, worlds, options.seed, options.trajectories), "Flying", count)
        )
    summary = {
        "bundle": str(bundle.path),
        "precision": options.precision,
        "planner": options.planner,
        "shield": shielded,
    }
    summary |= tally(worlds, verdicts) | {"seconds": round(time.monotonic() - began, 1)}
    return Result(True, report(summary), summary)


def _world_files(folder: Path) -> list[Path]:
    files = sorted(
        path for path in folder.iterdir() if path.suffix.lower() == ".json" and not path.name.startswith(".")
    )
    if not files:
        raise InputError(f"{folder} holds no world files (*.json)")
    return files
