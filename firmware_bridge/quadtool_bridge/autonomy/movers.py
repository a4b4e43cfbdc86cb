"""Finding movers. Every compact thing in view is tracked; it is a mover once it is seen to travel."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import MOVED, MOVING, PIXELS, ROWS, STILL, locate, locate_all
from quadtool_bridge.autonomy.lanes import Array, Block, column, vector
from quadtool_bridge.autonomy.sight import image_back, images_kept
from quadtool_bridge.autonomy.track import TRACK, add_to_outline, begin_outline, measure, predict, start
from quadtool_bridge.autonomy.vectors import HALF, ONE, ZERO, F, clip, least, most
from quadtool_bridge.jit import inline, kernel

MAX_TRACKS = 96
COMPACT, LARGEST_RADIUS = F(0.75), F(1.5)  # m; for any thing, and for one in space that was free
LEAST_SPEED = F(0.3)  # m/s
COASTING = F(3.5)  # s for which a mover that is out of sight is carried on
DOUBTS = 2  # scans that may see through it
TRAVEL_MISFIT, TRAVEL_CONFIDENCE = F(0.08), F(0.7)  # m; standard deviations of the velocity
INTRUSION, SAMENESS = F(0.15), F(0.16)  # m: how far in free space a hit has moved, and how near a surface it is still
STILL_AFTER = 3  # kept images
GATE, MOVER_GATE = F(0.08), F(0.25)  # m from a track's side within which a hit is its own, beside its doubt
WIDEST_DOUBT = F(0.4)  # m
LINK = F(0.15)  # m between neighbouring hits of one thing, beside the width of a pixel
UNCLAIMED, DISMISSED = -1, -2

MOVERS = np.dtype(
    [
        ("count", np.int32),
        ("activity", np.float32),  # recent sightings of things in space that was free; over 1, there are movers about
        ("time", np.float64),
        ("tracks", TRACK, MAX_TRACKS),
    ],
    align=True,
)


@inline
def _compare_with_past(sight: Block, hits: Block, natures: Array, pixels: Array, distances: Array) -> None:
    for back in (9, 5, 3, 2, 1):
        if back < images_kept(sight):
            image = image_back(sight, back)
            locate_all(sight.lens, image, hits.points, len(natures), pixels, distances)
            for k in range(len(natures)):
                moved = distances[k] + INTRUSION < image.cautious[pixels[k]]
                still = (back >= STILL_AFTER) & (abs(distances[k] - image.depths[pixels[k]] - F(0.05)) < SAMENESS)
                natures[k] = max(natures[k], MOVED * moved, STILL * still)


@inline
def _claim(movers: Block, hits: Block, owners: Array, misfits: Array) -> None:
    """Give each hit to the track whose surface it fits best, if it is near enough."""
    misfits[:] = ONE
    xs, ys, zs, natures = hits.points[0], hits.points[1], hits.points[2], hits.natures
    for t in range(movers["count"]):
        track = movers.tracks[t]
        north, east, radius, top, bottom = (
            track.state[0],
            track.state[1],
            track.radius,
            track.top - HALF,
            track.bottom + HALF,
        )
        shunned = STILL if track.confirmed and track.idle < HALF else MOVING  # a post that it brushes past is not it
        doubt = math.sqrt(track.covariance[0, 0] + track.covariance[1, 1])
        tightness = ONE / (least(doubt, WIDEST_DOUBT) + (MOVER_GATE if track.confirmed else GATE))
        for k in range(len(owners)):
            gap = math.sqrt((xs[k] - north) ** 2 + (ys[k] - east) ** 2) - radius
            misfit = most(gap * tightness, least(-gap * tightness, F(0.9)))
            mine = (misfit < misfits[k]) & (natures[k] != shunned) & (zs[k] > top) & (zs[k] < bottom)
            misfits[k], owners[k] = (misfit if mine else misfits[k]), (np.int32(t) if mine else owners[k])


@inline
def _flood(lens: Block, image: Block, hits: Block, slots: Array, owners: Array, seed: int, members: Array) -> int:
    """List the unclaimed hits that hang together with one, and dismiss them. Returns how many."""
    members[0], owners[seed], count, done, used = seed, DISMISSED, 1, 0, lens.columns * ROWS
    while done < count:
        k, done = members[done], done + 1
        pixel, a = hits.pixels[k], column(hits.points, k)
        reach = LINK + F(0.04) * image.depths[pixel]
        for near in (pixel - 1, pixel + 1, pixel - ROWS, pixel + ROWS):
            other = slots[near + used * (near < 0) - used * (near >= used)]
            if other >= 0 and owners[other] == UNCLAIMED:
                b = column(hits.points, other)
                if (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 < reach * reach:
                    members[count], owners[other], count = other, DISMISSED, count + 1
    return count


@inline
def _start_track(movers: Block, hits: Block, cluster: Array, owners: Array) -> None:
    """If the cluster is compact, or somewhat larger and in space that was free."""
    north = east = reach = ZERO
    moved = 0
    for k in cluster:
        north, east, moved = north + hits.points[0, k], east + hits.points[1, k], moved + (hits.natures[k] == MOVED)
    north, east, has_moved = north / F(len(cluster)), east / F(len(cluster)), moved >= max(2, len(cluster) // 6)
    for k in cluster:
        reach = most((hits.points[0, k] - north) ** 2 + (hits.points[1, k] - east) ** 2, reach)
    limit, spare = (LARGEST_RADIUS, 0) if has_moved else (COMPACT, MAX_TRACKS // 6)
    if len(cluster) >= 3 - has_moved and reach < limit * limit and movers["count"] < MAX_TRACKS - spare:
        start(movers.tracks[movers["count"]], north, east)
        for k in cluster:
            owners[k] = movers["count"]
        movers["count"] += 1


@inline
def _lives_on(track: Block, lens: Block, image: Block, busy: bool) -> bool:
    speed = math.hypot(track.state[2], track.state[3])
    if track.unseen:
        tall = track.bottom - track.top > F(2)
        height = (
            clip(image.origin[2], track.top + HALF, track.bottom - HALF) if tall else HALF * (track.top + track.bottom)
        )
        pixel, distance = locate(lens, image, (track.state[0], track.state[1], height))
        track.doubts += image.depths[pixel] > distance + F(0.3)
    else:
        error = math.sqrt(track.covariance[2, 2] + track.covariance[3, 3])
        intrudes = (
            track.idle < F(0.25)
            and track.misfit < F(0.16)
            and track.sightings >= 3
            and speed > most(LEAST_SPEED, F(0.5) * error)
        )
        stays = track.outline.still > track.outline.hits // 2
        # Foliage and the ends of walls seem to travel as the view shifts, so that alone counts only among other movers.
        travels = busy and not stays and track.sightings >= 3 and track.misfit < TRAVEL_MISFIT and track.radius < F(0.7)
        travels = travels and speed > most(
            F(0.38), error * TRAVEL_CONFIDENCE * (ONE if track.whole_sightings else F(1.6))
        )
        track.slow = (track.slow + 1) * (speed < LEAST_SPEED or stays or track.misfit > F(0.15))
        stopped = track.idle > HALF and track.slow > (4 if track.idle < F(5) else 1)
        track.confirmed = (track.confirmed or intrudes or travels) and not stopped
    lost = (
        track.unseen > (F(0.45) if not track.confirmed else COASTING if track.idle < F(9) else F(1.2))
        or track.doubts >= DOUBTS
    )
    # A track that has swallowed the vehicle was never real.
    beside = math.hypot(track.state[0] - image.origin[0], track.state[1] - image.origin[1]) > track.radius + F(0.1)
    return not lost and (beside or not track.top < image.origin[2] < track.bottom) and track.radius < LARGEST_RADIUS


@inline
def _doubles_another(track: Block, older: Array, alive: Array) -> bool:
    for t, other in enumerate(older):
        apart = math.hypot(track.state[0] - other.state[0], track.state[1] - other.state[1])
        diverging = math.hypot(track.state[2] - other.state[2], track.state[3] - other.state[3])
        level = track.top < other.bottom and other.top < track.bottom
        if alive[t] and other.confirmed and not other.unseen and level and apart < other.radius and diverging < F(0.8):
            return True
    return False


@kernel
def follow(movers: Block, sight: Block, hits: Block) -> None:
    """Update the tracks from the newest image, and set the natures of its hits."""
    lens, image, count = sight.lens, image_back(sight, 0), hits["count"]
    natures, owners = hits.natures[:count], np.full(count, UNCLAIMED, np.int32)
    members, scratch = np.empty(count, np.uint32), np.empty(count, np.float32)
    _compare_with_past(sight, hits, natures, members, scratch)
    for t in range(movers["count"]):
        predict(movers.tracks[t], F(image.time - movers.time))
    movers.time = image.time
    _claim(movers, hits, owners, scratch)
    slots = np.full(PIXELS, -1, np.int16)
    for k in range(count):
        slots[hits.pixels[k]] = k
    for k in range(count):
        if owners[k] == UNCLAIMED:
            _start_track(movers, hits, members[: _flood(lens, image, hits, slots, owners, k, members)], owners)

    tracks = movers.tracks[: movers["count"]]
    for track in tracks:
        begin_outline(track, vector(image.origin))
    for k in range(count):
        if owners[k] >= 0:
            add_to_outline(tracks[owners[k]], column(hits.points, k), hits.pixels[k], lens.rows - 1)
            tracks[owners[k]].outline.moved += natures[k] == MOVED
            tracks[owners[k]].outline.still += natures[k] == STILL
    movers.activity *= F(0.97)
    alive = np.empty(len(tracks), np.bool_)
    for t, track in enumerate(tracks):
        if track.outline.hits >= 2:
            measure(track, lens, image)
        if track.outline.moved >= max(2, track.outline.hits // 6):
            track.idle = ZERO
        alive[t] = _lives_on(track, lens, image, movers.activity > ONE)
        alive[t] = alive[t] and not (track.confirmed and _doubles_another(track, tracks[:t], alive))
        movers.activity += F(0.1) * F(track.confirmed and not track.idle)
    for k in range(count):
        # Only a thing that has taken up free space is trusted to leave the place where it is.
        if owners[k] >= 0 and tracks[owners[k]].confirmed and natures[k] != STILL:
            natures[k] = MOVING if tracks[owners[k]].idle < ONE else MOVED
    movers["count"] = 0
    for survivor in np.flatnonzero(alive):
        tracks[movers["count"]] = tracks[survivor]
        movers["count"] += 1
