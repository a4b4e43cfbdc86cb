"""Compare the time that the battery rule allows for the way home with the time that it then takes."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from measure import row
from quadtool.evaluation.course import Entrant
from quadtool.evaluation.parallel import fly_worlds
from quadtool.jobs import Workers
from quadtool_bridge.autonomy.directive import Directive
from quadtool_bridge.autonomy.itinerary import LANDING_HEIGHT
from quadtool_bridge.autonomy.lanes import PLAN_HZ, Array
from quadtool_bridge.autonomy.navigator import Navigator
from quadtool_bridge.autonomy.way_home import SINKING, seconds_home
from quadtool_bridge.bundle import Bundle
from quadtool_sim.world.world import load_world, world_files

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("worlds", type=Path, nargs="+", help="folders of world files")
parser.add_argument("--bundle", type=Path, default=Path("exports/x500"))
parser.add_argument("--count", type=int, default=200)
options = parser.parse_args()
entrant, obey, turns = replace(Entrant.of(Bundle.load(options.bundle)), returns=True), Navigator.obey, []
envelope = entrant.airframe.envelope


def reckon_and_obey(navigator: Navigator, directive: Directive, state: Array) -> None:
    rig, home = navigator.planner.rig[0], np.array(directive.goal)
    turns.append((navigator, navigator.steps, seconds_home(navigator.guide, rig, envelope.speed, state[:3], home)))
    obey(navigator, directive, state)


Navigator.obey = reckon_and_obey
row("Worlds", "Reached the goal", "Came home", "Time taken over time allowed: median", "largest")
for folder in options.worlds:
    turns.clear()
    worlds = [load_world(path) for path in world_files(folder)[: options.count]]
    home = sum(verdict.score.outcome == "success" for verdict in fly_worlds(Workers(), entrant, worlds))
    touchdown = (envelope.radius + LANDING_HEIGHT) / SINKING
    shares = [((n.steps - turn) / PLAN_HZ + touchdown) / allowed for n, turn, allowed in turns if allowed]
    row(folder.name, f"{len(turns)} of {len(worlds)}", home, f"{np.median(shares):.2f}", f"{max(shares):.2f}")
