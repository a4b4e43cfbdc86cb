"""From the options of `preflight` and `fly` to orders."""

from argparse import Namespace
from contextlib import closing
from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.command_limits import Limits
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import FENCE_MARGIN, Errand
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_bridge.link import conversation
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.mission.files import read_mission
from quadtool_bridge.mission.placing import placed, require_fit, skipped_news
from quadtool_bridge.runtime.orders import Conduct, Orders, Wiring
from quadtool_bridge.schema import Triple


def orders_from(options: Namespace, wiring: Wiring) -> tuple[Orders, list[str]]:
    """And what the user should know of them."""
    bundle = Bundle.load(options.find_bundle(options.bundle), options.precision)
    bundle.graph("planner")
    radius, anchor, news = bundle.manifest.envelope.radius, None, []
    errand, earlier = _errand(options, radius), _prior_map(options)
    if options.mission:
        mission, home = read_mission(options.mission), _home(wiring)
        itinerary, anchor, news = placed(mission, home, radius=radius), home[:2], skipped_news(mission)
        errand = replace(errand, goal=itinerary.goals[-1], itinerary=itinerary)
        limits = f"--max-distance {options.max_distance:g} and --max-height {options.max_height:g}"
        require_fit(str(options.mission), errand, radius, limits)
    conduct = Conduct(
        limits=Limits(speed=options.max_speed, tilt=options.max_tilt),
        hovers=not (options.goal or options.mission),
        shadow=options.shadow,
        anchor=anchor,
    )
    return Orders(bundle, Briefing.of(errand, radius, earlier), conduct), news


def _errand(options: Namespace, radius: float) -> Errand:
    """The bounds are so far out that the vehicle's centre keeps to the user's limits."""
    far, high, margin, goal = options.max_distance, options.max_height, radius + FENCE_MARGIN, options.goal
    if high <= margin:
        raise InputError(f"--max-height must be over {margin:.2f} m for this vehicle")
    if goal and not (max(map(abs, goal[:2])) <= far and margin <= -goal[2] <= high):
        limits = f"at most {far:g} m north and east, and from {-high:g} to {-margin:.2f} m down (altitude is negative)"
        raise InputError(f"--goal is outside the limits: {limits}")
    start = np.array([0, 0, -margin])
    return Errand(
        start, np.array(goal or start), -np.array([far, far, high]) - margin, np.array([far + margin] * 2 + [0])
    )


def _prior_map(options: Namespace) -> OccupancyMap | None:
    if not options.map:
        if options.take_off:
            raise InputError("--take-off is a place in a --map")
        return None
    known = options.read_map(options.map)
    return replace(known, low=known.low - (options.take_off or 0))


def _home(wiring: Wiring) -> Triple:
    with closing(Autopilot.open(wiring.autopilot, wiring.key)) as autopilot:
        conversation.find(autopilot, wiring.autopilot)
        return conversation.read_home(autopilot)
