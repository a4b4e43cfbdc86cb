from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from quadtool.console import say
from quadtool.evaluation.course import Entrant, fly_briefed, write_flight
from quadtool.evaluation.coverage import coverage
from quadtool.importing.sites import read_prior_map, read_world
from quadtool.sitl.rehearsal import rehearsal
from quadtool.sitl.session import Sortie, fly_sortie
from quadtool.workspace import chosen_bundle, claim_file, make_folder
from quadtool_bridge.autonomy.guide import MAPPED
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_bridge.map_file import load_map, save_map
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_sim.world.generators import EVALUATION, generate
from quadtool_sim.world.world import World


def run(options: Namespace) -> Result:
    bundle = Bundle.load(chosen_bundle(options.bundle), options.precision)
    bundle.graph("planner")
    radius = bundle.manifest.envelope.radius
    world = _world_to_map(options, radius)
    briefing = world.briefing(radius, options.map and read_prior_map(options.map), explores=True)
    claim_file(options.out)
    if options.trajectories:
        make_folder(options.trajectories)
    summary: dict[str, Any] = {"bundle": str(bundle.path), "world": world.name}
    if options.px4 or options.connect:
        orders = Orders(bundle, briefing, Conduct(from_start=True))
        with rehearsal(bundle):
            summary |= fly_sortie(Sortie.of(options, orders, world, map_file=options.out), say)
    else:
        say(f"Exploring {world.name}")
        try:
            (verdict,) = fly_briefed(Entrant.of(bundle), [world], [briefing], options.seed)
        finally:
            save_map(options.out, briefing.known)
        if options.trajectories:
            write_flight(options.trajectories, world, verdict)
        mapped, score = verdict.cause == MAPPED, verdict.score
        summary |= {"outcome": "success" if mapped else score.outcome, "cause": None if mapped else verdict.cause}
        summary |= {"time": score.time, "length": score.length, "clearance": score.clearance}
    done = summary["outcome"] == "success"
    lines = [
        f"{world.name}: "
        + (f"mapped in {summary['time']:.0f} s of flight" if done else f"not finished: {summary['cause']}")
    ]
    if options.out.exists():
        summary |= {"map": str(options.out), "coverage": coverage(world, load_map(options.out), radius)}
        lines.append(f"Wrote {options.out}, which holds {summary['coverage']:.1%} of the reachable free space.")
    return Result(done, "\n".join(lines), summary)


def _world_to_map(options: Namespace, radius: float) -> World:
    if options.world:
        world = read_world(options.world, options.start, options.start, radius)
    elif options.start:
        raise InputError("--start is a place in a --world")
    else:
        world = generate("maze", EVALUATION, options.seed, radius)
    world = replace(world, goal=world.start, time_limit=options.time_limit)
    if options.bounds:
        low, high = np.reshape(options.bounds, (2, 3))
        if not ((world.low <= low) & (low < high) & (high <= world.high)).all():
            raise InputError("--bounds must be a low corner and then a high one, inside the world's own (z is down)")
        world = replace(world, low=low, high=high)
    world.require_room(radius)
    return world
