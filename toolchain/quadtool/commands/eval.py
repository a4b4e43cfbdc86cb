import time
from argparse import Namespace
from collections import Counter
from pathlib import Path
from statistics import fmean

from quadtool.console import Result, tracked
from quadtool.evaluation.course import fly_worlds
from quadtool.workspace import chosen_bundle, make_folder
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import airframe_of
from quadtool_sim.world.generators import EVALUATION, suite
from quadtool_sim.world.world import World, load_world

GENERATED_WORLDS = 200


def run(options: Namespace) -> Result:
    began = time.monotonic()
    bundle = Bundle.load(chosen_bundle(options.bundle), options.precision)
    airframe, policies = airframe_of(bundle), (bundle.policy("controller"), bundle.policy("planner"))
    worlds = (
        _read_worlds(options.worlds)
        if options.worlds
        else suite(EVALUATION, GENERATED_WORLDS, airframe.radius, options.seed)
    )
    if options.trajectories:
        make_folder(options.trajectories)
    flights = fly_worlds(airframe, bundle.manifest.sensor, *policies, worlds, options.seed, options.trajectories)
    scores = {world.name: score for world, score in tracked(flights, "Flying", len(worlds))}

    times = [score.time for score in scores.values() if score.outcome == "success"]
    failures = {name: score.outcome for name, score in sorted(scores.items()) if score.outcome != "success"}
    rate, mean_time = len(times) / len(worlds), fmean(times) if times else None
    lines = [
        f"{len(times)} of {len(worlds)} flights succeeded ({rate:.1%})"
        + (f", in {mean_time:.1f} s on average." if times else ".")
    ]
    lines += [f"  {outcome}: {count}" for outcome, count in Counter(failures.values()).most_common()]
    summary = {"bundle": str(bundle.path), "precision": options.precision, "worlds": len(worlds), "success_rate": rate}
    summary |= {"mean_time": mean_time, "failures": failures, "seconds": round(time.monotonic() - began, 1)}
    return Result(True, "\n".join(lines), summary)


def _read_worlds(folder: Path) -> list[World]:
    files = sorted(
        path for path in folder.iterdir() if path.suffix.lower() == ".json" and not path.name.startswith(".")
    )
    if not files:
        raise InputError(f"{folder} holds no world files (*.json)")
    return [load_world(path) for path in files]
