"""Moving obstacles. A return from a place that an earlier scan saw through starts a track: an upright cylinder."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import MOVED, MOVING, PIXELS, ROWS, STILL, locate, locate_all
from quadtool_bridge.autonomy.lanes import Array, Block, column, vector
from quadtool_bridge.autonomy.sight import image_back, images_kept
from quadtool_bridge.autonomy.vectors import HALF, ONE, TINY, ZERO, F, Real, clip, least, most
from quadtool_bridge.jit import inline, kernel

MAX_TRACKS = 48
LARGEST_RADIUS = F(1.5)  # m; anything wider is left to the surfaces, which follow it scan by scan
LEAST_SPEED = F(0.3)  # m/s
AGILITY = F(0.6)  # m²/s³; how fast a mover's velocity wanders
COASTING = F(3.0)  # s for which a track that is out of sight is carried on
UNCLAIMED, DISMISSED = -1, -2

TRACK = np.dtype(
    [
        *((name, np.float32) for name in ("north", "east", "top", "bottom", "radius", "v_north", "v_east")),
        ("variances", np.float32, 3),  # of position, of position with velocity, and of velocity; alike on both axes
        ("unseen", np.float32),  # s
        ("idle", np.float32),  # s since it last took up space that had been free
        ("sightings", np.int32),
        ("doubts", np.int32),  # scans in a row that saw through it
        ("slow", np.int32),  # scans in a row in which it hardly moved
        ("confirmed", np.int32),
    ]
)
MOVERS = np.dtype([("count", np.int32), ("time", np.float64), ("tracks", TRACK, MAX_TRACKS)], align=True)


@inline
def _judge(sight: Block, hits: Block, verdicts: Array, pixels: Array, distances: Array) -> None:
    for back in (9, 5, 3, 2, 1):
        if back < images_kept(sight):
            image = image_back(sight, back)
            locate_all(sight.lens, image, hits.points, len(verdicts), pixels, distances)
            for k in range(len(verdicts)):
                moved = distances[k] + F(0.15) < image.cautious[pixels[k]]
                still = (back >= 3) & (abs(distances[k] - image.depths[pixels[k]] - F(0.05)) < F(0.16))
                verdicts[k] = max(verdicts[k], MOVED * moved, STILL * still)


@inline
def _predict(track: Block, dt: Real) -> None:
    track.north += dt * track.v_north
    track.east += dt * track.v_east
    position, both, velocity = vector(track.variances)
    track.variances[0] = position + dt * (F(2) * both + dt * velocity)
    track.variances[1] = both + dt * velocity
    track.variances[2] = velocity + dt * AGILITY
    track.unseen += dt
    track.idle += dt


@inline
def _claim(movers: Block, hits: Block, verdicts: Array, owners: Array, gaps: Array) -> None:
    """Give each hit to the track whose surface it is nearest, if it is near enough."""
    gaps[:] = F(1e9)
    xs, ys, zs = hits.points[0], hits.points[1], hits.points[2]
    for t in range(movers["count"]):
        track = movers.tracks[t]
        north, east, radius, top, bottom = track.north, track.east, track.radius, track.top - ONE, track.bottom + ONE
        wide, narrow = F(0.32) + least(math.sqrt(track.variances[0]), HALF), F(0.1) if track.idle < F(1.5) else -ONE
        for k in range(len(owners)):
            gap = math.sqrt((xs[k] - north) ** 2 + (ys[k] - east) ** 2) - radius
            gate = wide if verdicts[k] == MOVED else narrow
            mine = (verdicts[k] != STILL) & (gap < gate) & (gap < gaps[k]) & (zs[k] > top) & (zs[k] < bottom)
            gaps[k], owners[k] = (gap if mine else gaps[k]), (t if mine else owners[k])


@inline
def _flood(
    lens: Block, image: Block, hits: Block, verdicts: Array, slots: Array, owners: Array, seed: int, members: Array
) -> int:
    """List the unclaimed hits that hang together with one, and dismiss them. Returns how many."""
    members[0], owners[seed], count, done = seed, DISMISSED, 1, 0
    while done < count:
        k, done = members[done], done + 1
        pixel = hits.pixels[k]
        reach = F(0.25) + F(0.035) * image.depths[pixel]
        for step in (-1, 1, -ROWS, ROWS):
            other = slots[(pixel + step) % (lens.columns * ROWS)]
            if other >= 0 and owners[other] == UNCLAIMED and verdicts[other] != STILL:
                a, b = column(hits.points, k), column(hits.points, other)
                if (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 < reach * reach:
                    members[count], owners[other], count = other, DISMISSED, count + 1
    return count


@inline
def _start(track: Block, hits: Block, members: Array) -> None:
    track.north = track.east = track.radius = track.v_north = track.v_east = track.unseen = track.idle = ZERO
    track.sightings = track.doubts = track.slow = track.confirmed = 0
    for k in members:
        track.north += hits.points[0, k] / F(len(members))
        track.east += hits.points[1, k] / F(len(members))
    track.variances[0], track.variances[1], track.variances[2] = F(100), ZERO, F(1.5)


@inline
def _correct(track: Block, north: Real, east: Real, noise: Real) -> None:
    """A Kalman filter's update. A surprise means that the mover has turned, so its velocity is learned afresh."""
    position, both, velocity = vector(track.variances)
    if north * north + east * east > F(5) * (position + noise):
        position, both, velocity = position + F(0.015), both + F(0.12), velocity + F(1.2)
    near, pace = position / (position + noise), both / (position + noise)
    track.north += near * north
    track.east += near * east
    track.v_north += pace * north
    track.v_east += pace * east
    track.variances[0], track.variances[1] = (ONE - near) * position, (ONE - near) * both
    track.variances[2] = velocity - pace * both


@inline
def _measure(track: Block, lens: Block, image: Block, hits: Block, members: Array) -> None:
    """Fit the track to its hits. If they do not span just its width, it moves no more than it must."""
    origin = vector(image.origin)
    distance = math.hypot(track.north - origin[0], track.east - origin[1]) + TINY
    cos, sin = (track.north - origin[0]) / distance, (track.east - origin[1]) / distance
    left = nearest = top = F(1e9)
    right = bottom = F(-1e9)
    cut_above = cut_below = False
    for k in members:
        north, east, down = hits.points[0, k] - track.north, hits.points[1, k] - track.east, hits.points[2, k]
        along, across = cos * north + sin * east, cos * east - sin * north
        left, right, nearest = least(left, across), most(right, across), least(nearest, along)
        top, bottom = least(top, down), most(bottom, down)
        cut_above |= hits.pixels[k] % ROWS == 0
        cut_below |= hits.pixels[k] % ROWS == lens.rows - 1
    half_width = HALF * (right - left) + F(0.013) * distance
    growth = (half_width - track.radius) * (
        ONE if not track.sightings else HALF if half_width > track.radius else F(0.04) + F(0.15) * F(track.radius > F(0.6))
    )
    growth = least(growth, F(0.015)) if track.sightings > 3 and half_width > F(0.55) else growth  # it has only come close to another
    track.radius += growth
    track.north += growth * cos
    track.east += growth * sin
    hidden, middle = abs(track.radius - half_width), HALF * (left + right)
    across = middle - clip(middle, -most(hidden - F(0.06), ZERO), most(hidden - F(0.06), ZERO))
    along = nearest + track.radius - growth
    noise = F(0.035) + F(0.007) * distance + HALF * (hidden + abs(growth) * F(track.sightings > 0))
    _correct(track, cos * along - sin * across, sin * along + cos * across, noise * noise)
    blur = F(0.04) * distance
    top, bottom = top - (F(2) if cut_above else blur), bottom + (F(2) if cut_below else blur)
    track.top = least(top, track.top + F(0.1)) if track.sightings else top
    track.bottom = most(bottom, track.bottom - F(0.1)) if track.sightings else bottom
    track.sightings += 1
    track.unseen, track.doubts = ZERO, 0


@inline
def _lives_on(track: Block, lens: Block, image: Block) -> bool:
    speed = math.hypot(track.v_north, track.v_east)
    if track.unseen:
        height = clip(image.origin[2], track.top + F(0.3), track.bottom - F(0.3))
        height = HALF * (track.top + track.bottom) if track.bottom - track.top < F(2) else height
        pixel, distance = locate(lens, image, (track.north, track.east, height))
        track.doubts += image.depths[pixel] > distance + F(0.3)
    elif (
        track.sightings >= 3
        and track.idle < F(0.25)
        and speed > most(LEAST_SPEED, F(0.8) * math.sqrt(track.variances[2]))
    ):
        track.confirmed = 1
    track.slow = (track.slow + 1) * (speed < LEAST_SPEED)
    stopped = track.idle > HALF and track.slow > 5
    lost = track.unseen > (COASTING if track.confirmed else F(0.25)) or track.doubts >= 3
    return not (stopped or lost or track.radius > LARGEST_RADIUS)


@kernel
def follow(movers: Block, sight: Block, hits: Block) -> None:
    """Update the tracks from the newest image, and set the natures of its hits."""
    lens, image, count = sight.lens, image_back(sight, 0), hits["count"]
    verdicts, owners = hits.natures[:count], np.full(count, UNCLAIMED, np.int32)
    members, scratch = np.empty(count, np.uint32), np.empty(count, np.float32)
    _judge(sight, hits, verdicts, members, scratch)
    for t in range(movers["count"]):
        _predict(movers.tracks[t], F(image.time - movers.time))
    movers.time = image.time
    _claim(movers, hits, verdicts, owners, scratch)

    slots = np.full(PIXELS, -1, np.int16)
    for k in range(count):
        slots[hits.pixels[k]] = k
    for k in range(count):
        if verdicts[k] == MOVED and owners[k] == UNCLAIMED and movers["count"] < MAX_TRACKS:
            cluster, moved = members[: _flood(lens, image, hits, verdicts, slots, owners, k, members)], 0
            for member in cluster:
                moved += verdicts[member] == MOVED
            if moved >= max(2, len(cluster) // 6):
                _start(movers.tracks[movers["count"]], hits, cluster)
                for member in cluster:
                    owners[member] = movers["count"]
                movers["count"] += 1

    owned, kept = np.flatnonzero(owners >= 0), 0
    for t in range(movers["count"]):
        track, size, moved = movers.tracks[t], 0, 0
        for k in owned:
            members[size] = k
            size += owners[k] == t
            moved += (owners[k] == t) & (verdicts[k] == MOVED)
        if size >= 2:
            _measure(track, lens, image, hits, members[:size])
        if moved >= max(2, size // 6):
            track.idle = ZERO
        if _lives_on(track, lens, image):
            for k in members[:size]:
                verdicts[k] = MOVING if track.confirmed else MOVED
            movers.tracks[kept] = track
            kept += 1
    movers["count"] = kept
