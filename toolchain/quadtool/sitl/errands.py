"""The world that `sitl` flies in, with the user's goal or mission laid into it."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from quadtool.console import say
from quadtool.importing.sites import WORLD, format_of, read_world
from quadtool_bridge.autonomy.itinerary import Itinerary, Leg
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.errors import InputError
from quadtool_bridge.mission.files import read_mission
from quadtool_bridge.mission.placing import USUAL_START, placed, require_fit, skipped_news
from quadtool_sim.world.shapes import SHAPE
from quadtool_sim.world.world import World

FIELD_MARGIN = np.array([30, 30, 10])  # m around all that is to be visited
REACH = np.array([1000, 1000, 500])  # m from the start; as far as `fly` goes
LONGEST = 6 * 3600  # s
SWITCHBACKS = 8  # m flown for each of height, by a sensor that sees little below


def world_for(options: Namespace, envelope: Envelope) -> World:
    """With no world named, an open field. A mission's planned home is under the start."""
    world = read_world(options.world, options.start, options.goal, envelope.radius) if options.world else None
    if world and not (options.mission or options.goal):
        return world
    start = world.start if world else np.array(options.start or USUAL_START)
    if options.mission:
        mission = read_mission(options.mission)
        name, itinerary = mission.name, placed(mission, None, tuple(start), envelope.radius)
        for news in skipped_news(mission):
            say(news)
    else:
        name, itinerary = "field", Itinerary(legs=(Leg(item=1, goal=options.goal),))
    goals, source = itinerary.goals, str(options.mission or "--goal")
    if (time_limit := _time_limit(start, itinerary, envelope.speed)) > LONGEST or (abs(goals - start) > REACH).any():
        raise InputError(f"{source}: the limits are {REACH[0]:,} m out, {REACH[2]} m up and {LONGEST // 3600} hours")
    world = world or World(name, start, start, start, start, 0, np.zeros(0, SHAPE))
    if not options.world or format_of(options.world) != WORLD:  # only our own files state bounds
        world = _widened(world, goals)
    world = replace(world, goal=goals[-1], time_limit=max(world.time_limit, time_limit))
    if options.mission:
        world = replace(world, itinerary=itinerary)
        require_fit(source, world.errand, envelope.radius, f"the bounds of {world.name}")
    return world


def _widened(world: World, goals: Array) -> World:
    places = np.vstack([world.start, goals])
    low, high = places.min(axis=0) - FIELD_MARGIN, places.max(axis=0) + FIELD_MARGIN
    return replace(world, low=np.minimum(world.low, low), high=np.maximum(world.high, high) * [1, 1, 0])


def _time_limit(start: Array, itinerary: Itinerary, speed: float) -> float:
    """Ample for detours."""
    lengths = np.linalg.norm(np.diff([start, *itinerary.goals], axis=0) * [1, 1, SWITCHBACKS], axis=1)
    legs = zip(lengths, itinerary.legs, strict=True)
    return 30 + round(sum(10 + 3 * length / leg.speed_within(speed) + leg.hold for length, leg in legs))
