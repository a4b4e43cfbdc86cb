import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from quadtool.cli import drift_in
from quadtool.console import say, tracked
from quadtool.evaluation.course import Entrant, write_flight
from quadtool.evaluation.parallel import fly_worlds, workers_for
from quadtool.evaluation.tally import report, tally
from quadtool.evaluation.worst import Ranking
from quadtool.importing.sites import read_prior_map
from quadtool.reporting.evaluation import evaluation_page
from quadtool.reporting.page import REPORT, write_page
from quadtool.reporting.results import RESULTS, Results, results_of
from quadtool.workspace import chosen_bundle, make_folder, new_folder
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.cli import Result
from quadtool_bridge.files import write_json
from quadtool_sim.world.generators import EVALUATION, require_suite, suite
from quadtool_sim.world.world import load_world, world_files

EVALUATIONS = Path("evaluations")


def run(options: Namespace) -> Result:
    began = time.monotonic()
    bundle = Bundle.load(chosen_bundle(options.bundle), options.precision)
    learned, known = options.planner == "learned", options.map and read_prior_map(options.map)
    shielded = learned if options.shield is None else options.shield  # the paper's baseline has none
    planner = bundle.graph("planner") if learned else None
    entrant = replace(Entrant.of(bundle), planner=planner, shielded=shielded, known=known)
    conduct = {"control": options.control, "drift": drift_in(options), "returns": options.return_home}
    entrant = replace(entrant, by_px4=options.control == "px4", drift=conduct["drift"], returns=options.return_home)
    require_suite(options.suite)
    files = world_files(options.worlds)[: options.count] if options.worlds else []
    count, radius = len(files) or options.count or 200, entrant.airframe.radius
    with workers_for(count, options.ray) as spread:
        read = map if options.ray else spread.map  # a cluster does not have this computer's files
        worlds = list(read(load_world, files)) or suite(options.suite, EVALUATION, count, radius, options.seed)
        for world in worlds:
            world.require_room(radius)
        if options.trajectories:
            make_folder(options.trajectories)
        ranking, verdicts = Ranking(), fly_worlds(spread, entrant, worlds, options.seed)
        for world, verdict in zip(worlds, tracked(verdicts, "Flying", count), strict=True):
            ranking.add(world, verdict)
            if options.trajectories:
                write_flight(options.trajectories, world, verdict)
    summary = {
        "bundle": str(bundle.path),
        "precision": options.precision,
        "planner": options.planner,
        "shield": shielded,
    } | conduct
    summary |= tally(worlds, ranking.verdicts, 1 + options.return_home)
    source = f"worlds in {options.worlds}" if options.worlds else f"suite {options.suite}"
    source += " and back" * entrant.returns + ", over PX4's controller" * entrant.by_px4
    source += f", with {entrant.drift:.1%} drift" * bool(entrant.drift)
    page = _store(results_of(entrant, worlds, ranking, summary, source, options.seed), bundle.path.resolve().name)
    summary |= {"report": page, "seconds": round(time.monotonic() - began, 1)}
    return Result(True, report(summary), summary)


def _store(results: Results, name: str) -> str | None:
    """Returns where the report is. A folder that cannot be written to does not cost the figures."""
    try:
        folder = new_folder(EVALUATIONS, name)
        write_json(folder / RESULTS, results)
        write_page(folder / REPORT, evaluation_page(results))
    except OSError as error:
        say(f"There is no report, since {EVALUATIONS} cannot be written to: {error.strerror}")
        return None
    return str(folder / REPORT)
