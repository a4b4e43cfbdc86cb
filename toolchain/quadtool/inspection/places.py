"""Worlds, point clouds, OctoMaps and maps."""

import math
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.importing.sites import CLOUD, MAP, Site, ground_note, read_site
from quadtool.importing.voxels import Voxels
from quadtool.inspection.description import Description, counted, place
from quadtool.inspection.pictures import BLUE, GREY, mark, plan_view
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import FREE, OccupancyMap
from quadtool_bridge.errors import InputError
from quadtool_sim.world.shapes import KIND_NAMES
from quadtool_sim.world.world import World

CUT_HEIGHT = 1.5  # m, where there is no start
PIXELS = 450  # that a map is sure to have along its longer side


def describe_site(path: Path) -> Description:
    return site_described(read_site(path))


def site_described(site: Site) -> Description:
    world = None
    lines, facts = _voxels(site, site.solid) if isinstance(site.solid, Voxels) else _shapes(site.solid)
    with suppress(InputError):  # with no room to start, it is still a map
        world = site.world()
    if site.format != MAP:
        lines += [f"{'bounds' if site.own_world else 'extent'}: {_span(site.extent)}", *ground_note(site)]
        facts |= {"extent": site.extent.round(3).tolist(), "ground": site.ground}
    if world:
        facts |= {"start": world.start.tolist(), "goal": world.goal.tolist(), "time_limit": world.time_limit}
        facts["bounds"] = [world.low.tolist(), world.high.tolist()]
        by_default = "" if site.own_world else " by default"
        lines += [f"start{by_default}: {place(facts['start'])}", f"goal{by_default}: {place(facts['goal'])}"]
    if isinstance(site.solid, Voxels):
        boxes, size = site.solid.boxes
        lines.append(f"as a world: {counted(len(boxes), 'box')}, from voxels of {size:g} m")
        facts |= {"boxes": len(boxes), "box_voxel": size}
    kind = "map" if isinstance(site.solid, Voxels) else "world"
    return Description(kind, site.format, lines, facts, partial(_draw, site, world))


def map_facts(known: OccupancyMap) -> dict[str, Any]:
    counts = {"obstacles": int(known.occupied.sum()), "free": int((known.cells == FREE).sum())}
    extent = np.round([known.low, known.high], 3).tolist()
    return counts | {"unknown": known.cells.size - sum(counts.values()), "voxel": known.voxel, "extent": extent}


def map_lines(facts: dict[str, Any]) -> list[str]:
    counts = "{obstacles:,} occupied, {free:,} free and {unknown:,} unknown voxels of {voxel:g} m".format(**facts)
    return [counts, f"extent: {_span(np.array(facts['extent']))}"]


def _shapes(shapes: Array) -> tuple[list[str], dict[str, Any]]:
    kinds = dict(zip(KIND_NAMES, np.bincount(shapes["kind"], minlength=3).tolist(), strict=True))
    moving, mapped = (int(np.count_nonzero(shapes[field])) for field in ("pace", "mapped"))
    parts = [counted(count, name) for name, count in kinds.items() if count]
    line = f"{counted(len(shapes), 'obstacle')}: {', '.join(parts)}" if parts else "no obstacles: only the ground"
    line += f"; {moving:,} moving, {mapped:,} mapped" * bool(moving or mapped)
    return [line], {"obstacles": len(shapes), "shapes": kinds, "moving": moving, "mapped": mapped}


def _voxels(site: Site, solid: Voxels) -> tuple[list[str], dict[str, Any]]:
    if site.own_map:
        facts = map_facts(site.own_map)
        return map_lines(facts), facts
    facts = {"obstacles": site.obstacles, "free": site.free.count if site.free else 0, "voxel": solid.size}
    if site.format == CLOUD:
        line = f"{counted(site.points, 'point')} in {counted(site.obstacles, 'voxel')} of {solid.size:g} m"
        return [f"{line}; a cloud shows nothing to be free"], facts | {"points": site.points}
    return ["{obstacles:,} occupied and {free:,} free voxels of {voxel:g} m".format(**facts)], facts


def _span(corners: Array) -> str:
    (south, west, top), (north, east, bottom) = corners.round(1) + 0.0
    return f"north {south:g} to {north:g}, east {west:g} to {east:g}, up {0.0 - bottom:g} to {0.0 - top:g} m"


def _draw(site: Site, world: World | None, figure: Any) -> None:
    """As the prior map that it makes, so the picture shows what a vehicle would be told."""
    from matplotlib.colors import ListedColormap
    from scipy.ndimage import maximum_filter

    known = site.own_map or site.prior_map()
    height = -world.start[2] if world else CUT_HEIGHT
    above, cut = figure.subplots(1, 2)
    frame = {"origin": "lower", "extent": (known.low[1], known.high[1], known.low[0], known.high[0])}
    occupied, bold = known.occupied, math.ceil(max(known.cells.shape[:2]) / PIXELS)  # or a thin wall could vanish
    heights = np.where(occupied.any(axis=2), -known.low[2] - known.voxel * occupied.argmax(axis=2), -np.inf)
    tops = np.ma.masked_invalid(maximum_filter(heights, bold))
    image = plan_view(above).imshow(tops, vmin=0, vmax=max(tops.filled(0).max(), 1), interpolation="none", **frame)
    figure.colorbar(image, ax=above, label="height of the top, m")
    layer = maximum_filter(known.cells[:, :, known.index(np.array([0, 0, -height]))[2]].clip(max=2), bold)
    colours = ListedColormap(["#e4e4e4", "white", "#202020"])
    plan_view(cut, f"At {height:.3g} m: occupied is black, free white, unknown grey")
    cut.imshow(layer, colours, vmin=0, vmax=2, interpolation="none", **frame).axes.set_facecolor(colours(0))
    for axes in above, cut:
        if world:
            _draw_errand(axes, world)
        mark(axes, (0, 0), "origin")


def _draw_errand(axes: Any, world: World) -> None:
    corners = np.array([world.low, world.high])
    axes.plot(corners[[0, 1, 1, 0, 0], 1], corners[[0, 0, 1, 1, 0], 0], "--", color=GREY, linewidth=1, label="bounds")
    if len(movers := world.shapes[world.shapes["pace"] > 0]):
        tracks = np.stack([movers["centre"], movers["centre"] + movers["leg"], np.nan * movers["leg"]], axis=1)
        north, east, _ = tracks.reshape(-1, 3).T
        axes.plot(east, north, ".-", markevery=3, color=BLUE, linewidth=0.6, label="movers and their tracks")
    mark(axes, world.start, "start")
    mark(axes, world.goal, "goal")
