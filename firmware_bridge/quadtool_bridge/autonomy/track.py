"""One tracked thing: an upright cylinder, with a Kalman filter on its place and its level velocity."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import ROWS
from quadtool_bridge.autonomy.lanes import Block
from quadtool_bridge.autonomy.vectors import HALF, ONE, TINY, ZERO, F, Real, Vec, clip, least, most
from quadtool_bridge.jit import inline, kernel

AGILITY = F(0.5)  # m²/s³; how fast a mover's velocity wanders
USUAL_RADIUS = F(0.3)  # m, of a thing whose two edges have not been seen
SURPRISE = F(7)  # variances
VAGUENESS = F(0.4)  # radii of error, for such a ball
NOISE, NOISE_SLOPE = F(0.03), F(0.006)  # a measured place is off by so many m, and by this share of its distance
ASIDE_NOISE = F(0.45)  # and by this share of how far to the side its nearest hit is
RADIUS_GAIN = F(0.15)  # share of the gap to a measured radius that one scan closes
MERGED = F(0.1)  # m of misfit at which a wide track is taken to be two things
HUGE = F(1e9)

# What one scan shows of a track, measured from its centre: along the line of sight, and across it to the right.
OUTLINE = np.dtype(
    [
        *((name, np.float32) for name in ("cos", "sin", "distance", "left", "right", "top", "bottom", "misfit")),
        ("nearest", np.float32, 2),  # along and across
        *(
            (name, np.int32)
            for name in ("left_pixel", "right_pixel", "hits", "moved", "still", "cut_above", "cut_below")
        ),
    ]
)
TRACK = np.dtype(
    [
        ("state", np.float32, 4),  # north and east, and their rates
        ("covariance", np.float32, (4, 4)),
        *((name, np.float32) for name in ("top", "bottom", "radius")),
        ("misfit", np.float32),  # m; how far its hits lie from its side, of late
        ("unseen", np.float32),  # s
        ("idle", np.float32),  # s since it last took up space that had been free
        ("sightings", np.int32),
        ("whole_sightings", np.int32),  # of both its edges
        ("full_height_sightings", np.int32),
        ("doubts", np.int32),  # scans in a row that saw through it
        ("slow", np.int32),  # scans in a row in which it hardly moved
        ("confirmed", np.int32),  # as a mover
        ("outline", OUTLINE),
    ]
)


@inline
def start(track: Block, north: Real, east: Real) -> None:
    track.state[:] = track.covariance[:] = ZERO
    track.state[0], track.state[1] = north, east
    track.covariance[0, 0] = track.covariance[1, 1] = F(4)
    track.covariance[2, 2] = track.covariance[3, 3] = F(0.8)
    track.radius, track.unseen, track.idle = ZERO, ZERO, HUGE
    track.sightings = track.whole_sightings = track.full_height_sightings = track.doubts = track.slow = (
        track.confirmed
    ) = 0


@inline
def predict(track: Block, dt: Real) -> None:
    covariance = track.covariance
    for axis in range(2):
        track.state[axis] += dt * track.state[axis + 2]
        for k in range(4):
            covariance[axis, k] += dt * covariance[axis + 2, k]
    for axis in range(2):
        for k in range(4):
            covariance[k, axis] += dt * covariance[k, axis + 2]
        covariance[axis + 2, axis + 2] += dt * AGILITY
    track.unseen += dt
    track.idle += dt


@inline
def begin_outline(track: Block, origin: Vec) -> None:
    outline, north, east = track.outline, track.state[0] - origin[0], track.state[1] - origin[1]
    outline.distance = math.sqrt(north * north + east * east) + TINY
    outline.cos, outline.sin = north / outline.distance, east / outline.distance
    outline.left = outline.top = outline.nearest[0] = HUGE
    outline.right = outline.bottom = -HUGE
    outline.misfit = ZERO
    outline.hits = outline.moved = outline.still = outline.cut_above = outline.cut_below = 0


@inline
def add_to_outline(track: Block, point: Vec, pixel: int, last_row: int) -> None:
    outline, north, east = track.outline, point[0] - track.state[0], point[1] - track.state[1]
    along, across = outline.cos * north + outline.sin * east, outline.cos * east - outline.sin * north
    across *= outline.distance / most(outline.distance + along, F(0.2))  # as it looks at the centre's distance
    if across < outline.left:
        outline.left, outline.left_pixel = across, pixel
    if across > outline.right:
        outline.right, outline.right_pixel = across, pixel
    if along < outline.nearest[0]:
        outline.nearest[0], outline.nearest[1] = along, across
    outline.top, outline.bottom = least(outline.top, point[2]), most(outline.bottom, point[2])
    outline.cut_above |= pixel % ROWS == 0
    outline.cut_below |= pixel % ROWS == last_row
    level, height = north * north + east * east, point[2] - HALF * (track.top + track.bottom)
    as_ball = abs(math.sqrt(level + height * height) - track.radius)
    outline.misfit += least(abs(math.sqrt(level) - track.radius), as_ball)
    outline.hits += 1


@kernel
def _correct(track: Block, cos: Real, sin: Real, surprise: Real, noise: Real) -> None:
    """For a measurement of place along one direction. A large surprise is a turn, so the velocity is learned afresh."""
    covariance = track.covariance
    spread = cos * cos * covariance[0, 0] + F(2) * cos * sin * covariance[0, 1] + sin * sin * covariance[1, 1]
    if surprise * surprise > SURPRISE * (spread + noise * noise):
        for i, a in enumerate((F(0.12) * cos, F(0.12) * sin, cos, sin)):
            for j, b in enumerate((F(0.12) * cos, F(0.12) * sin, cos, sin)):
                covariance[i, j] += a * b
        spread += F(0.12**2)
    links = (
        cos * covariance[0, 0] + sin * covariance[0, 1],
        cos * covariance[1, 0] + sin * covariance[1, 1],
        cos * covariance[2, 0] + sin * covariance[2, 1],
        cos * covariance[3, 0] + sin * covariance[3, 1],
    )
    for i in range(4):
        gain = links[i] / (spread + noise * noise)
        track.state[i] += gain * surprise
        for j in range(4):
            covariance[i, j] -= gain * links[j]


@inline
def _is_edge(lens: Block, image: Block, pixel: int, side: int) -> bool:
    """Whether a thing really ends beside this pixel, and is not just hidden, touching another or out of view."""
    across = pixel // ROWS + side
    if not 0 <= across < lens.columns and lens.half_width < F(3.14):
        return False
    beside = image.depths[across % lens.columns * ROWS + pixel % ROWS]
    return beside > image.depths[pixel] + F(0.3) or beside >= lens.range


@inline
def _fit_height(track: Block) -> None:
    """What reaches the edge of the view is taken to go on for 2 m."""
    outline, blur = track.outline, F(0.04) * track.outline.distance
    top = outline.top - (F(2) if outline.cut_above else blur)
    bottom = outline.bottom + (F(2) if outline.cut_below else blur)
    track.top = least(top, track.top + F(0.2)) if track.sightings else top
    track.bottom = most(bottom, track.bottom - F(0.2)) if track.sightings else bottom


@kernel
def measure(track: Block, lens: Block, image: Block) -> None:
    """Fit a track to its outline."""
    outline, was = track.outline, track.radius
    blur = F(0.013) * outline.distance  # the edge lies this far beyond the middle of its pixel
    left, right = outline.left - blur, outline.right + blur
    has_left, has_right = _is_edge(lens, image, outline.left_pixel, -1), _is_edge(lens, image, outline.right_pixel, 1)
    half_width = HALF * (right - left)
    shown = half_width * outline.distance / math.hypot(outline.distance, half_width)
    cut = outline.cut_above or outline.cut_below
    track.full_height_sightings += not cut
    # Of a ball that is partly above or below the view, what shows says little.
    is_ball = track.full_height_sightings >= 3 and track.bottom - track.top < F(2.6) * was + F(0.8)
    vague = cut and is_ball
    if has_left and has_right and not vague:
        track.whole_sightings += 1
        track.radius += (shown - was) * most(ONE / F(track.whole_sightings), RADIUS_GAIN)
    elif not track.whole_sightings:
        track.radius = most(most(shown, USUAL_RADIUS), was)
    if (
        not is_ball and track.misfit > MERGED and track.sightings > 2 and was > F(0.5)
    ):  # it has taken two things for one
        track.radius, track.whole_sightings = (
            most(least(track.radius, was) - F(0.08), F(0.45)),
            min(track.whole_sightings, 1) + 1,
        )
    radius, growth = track.radius, track.radius - was
    shift = growth * F(has_left) - growth * F(has_right)  # a thing that turns out wider has not moved
    hidden = abs(radius - shown)
    noise = NOISE + NOISE_SLOPE * outline.distance + VAGUENESS * F(vague) * radius
    if has_left or has_right:
        across = HALF * (left + right) + (F(has_left) - F(has_right)) * (radius - shown)
        across_noise = noise + HALF * abs(growth) + hidden * F(has_left and has_right and hidden > F(0.1))
    else:
        across = HALF * (left + right) - clip(HALF * (left + right), -hidden, hidden)
        across_noise = F(2) * noise + hidden
    aside = least(abs(outline.nearest[1] - across), F(0.9) * radius)
    along = outline.nearest[0] + math.sqrt(radius * radius - aside * aside)
    track.state[0] += growth * outline.cos - shift * outline.sin
    track.state[1] += growth * outline.sin + shift * outline.cos
    _correct(track, -outline.sin, outline.cos, across - shift, across_noise)
    _correct(track, outline.cos, outline.sin, along - growth, noise + ASIDE_NOISE * aside + HALF * abs(growth))

    track.unseen, track.doubts = ZERO, 0
    if not vague:
        _fit_height(track)
    track.misfit = (track.misfit if track.sightings > 1 else ZERO) * HALF + HALF * outline.misfit / F(outline.hits)
    track.sightings += 1
