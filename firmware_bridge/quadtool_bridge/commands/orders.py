"""From the options of `preflight` and `fly` to orders."""

import time
from argparse import Namespace
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.command_limits import Limits
from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import FENCE_MARGIN, Errand
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_bridge.link import conversation
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.mission.download import download_mission
from quadtool_bridge.mission.files import read_mission
from quadtool_bridge.mission.mission import Mission
from quadtool_bridge.mission.placing import placed, require_fit, skipped_news
from quadtool_bridge.preflight.anchoring import anchored
from quadtool_bridge.runtime.orders import Conduct, Orders, Wiring
from quadtool_bridge.sensors.odometry import Pose
from quadtool_bridge.sensors.returns import BadSweep
from quadtool_bridge.sensors.sources import open_poses

POSE_TIMEOUT = 10  # s


def orders_from(options: Namespace, wiring: Wiring) -> tuple[Orders, list[str]]:
    """And what the user should know of them."""
    bundle = Bundle.load(options.find_bundle(options.bundle), options.precision)
    bundle.graph("planner")
    radius, external = bundle.manifest.envelope.radius, options.position == "external"
    errand, earlier, mission = _errand(options, radius), _prior_map(options), _mission_file(options)
    anchors_map, home, mark, pose = earlier and earlier.origin and not options.take_off, None, None, None
    if mission or options.px4_mission or (anchors_map and not external):
        with closing(Autopilot.open(wiring.autopilot, wiring.key)) as autopilot:
            conversation.find(autopilot, wiring.autopilot)
            home = conversation.read_home(autopilot)
            mission, mark = download_mission(autopilot) if options.px4_mission else (mission, None)
    if mission:
        errand = _on_mission(errand, placed(mission, home, radius=radius), mission.name, options, radius)
    if earlier:
        pose = _first_pose(wiring.odometry) if wiring.odometry and anchors_map else None
        earlier = anchored(earlier, options.take_off, external, home, pose, options.map)
    conduct = Conduct(
        limits=Limits(speed=options.max_speed, tilt=options.max_tilt),
        hovers=not (options.goal or mission),
        learned=options.control == "learned",
        shadow=options.shadow,
        anchor=home and home[:2],
        returns=options.return_home,
        external=external,
        odometry_anchor=pose and pose.position,
        mission_mark=mark,
    )
    roams, news = bool(wiring.commands or wiring.map_file), skipped_news(mission) if mission else []
    return Orders(bundle, Briefing.of(errand, radius, earlier, roams=roams), conduct), news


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


def _mission_file(options: Namespace) -> Mission | None:
    flies_mission = options.mission or options.px4_mission
    if options.position == "external" and flies_mission:
        raise InputError("a mission is in latitude and longitude, which needs GPS: use --goal or --commands")
    if options.return_home and not (options.goal or flies_mission):
        raise InputError("--return-home needs a goal or a mission to return from")
    return options.mission and read_mission(options.mission)


def _on_mission(errand: Errand, itinerary: Itinerary, name: str, options: Namespace, radius: float) -> Errand:
    errand = replace(errand, goal=itinerary.goals[-1], itinerary=itinerary)
    limits = f"--max-distance {options.max_distance:g} and --max-height {options.max_height:g}"
    require_fit(str(options.mission or name), errand, radius, limits)
    return errand


def _prior_map(options: Namespace) -> OccupancyMap | None:
    if options.take_off and not options.map:
        raise InputError("--take-off is a place in a --map")
    return options.map and options.read_map(options.map)


def _first_pose(url: str) -> Pose:
    deadline = time.monotonic() + POSE_TIMEOUT
    with closing(open_poses(url)) as source:
        while time.monotonic() < deadline:
            with suppress(BadSweep):
                if pose := source.read(0.1):
                    return pose
    raise InputError(f"no sound pose came from {url} in {POSE_TIMEOUT} s, and the map cannot be anchored without one")
