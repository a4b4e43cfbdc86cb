"""Where the sensor has looked in the last few seconds, and so which space is free to stop in."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import IMAGE, LENS, locate
from quadtool_bridge.autonomy.lanes import Block, write, write4
from quadtool_bridge.autonomy.vectors import F, Quat, Real, Vec
from quadtool_bridge.jit import inline

IMAGES = 14
IMAGE_INTERVAL = 0.28  # s between the images that are kept
LONGEST_MEMORY = 5.0  # s; it matters only after the scans have paused
COLUMN_ROOM = F(0.2)  # m, beyond the vehicle's radius, around the column

SIGHT = np.dtype(
    [
        ("lens", LENS),
        ("taken", np.int64),  # the newest image is the last of so many, in a ring
        ("column", np.float32, 4),  # assumed free: north, east, top and bottom
        ("images", IMAGE, IMAGES),
    ],
    align=True,
)


@inline
def image_back(sight: Block, back: int) -> Block:
    """0 is the newest. There are `images_kept` of them."""
    return sight.images[(sight.taken - 1 - back) % IMAGES]


@inline
def images_kept(sight: Block) -> int:
    return min(sight.taken, IMAGES)


@inline
def next_image(sight: Block, time: float, origin: Vec, attitude: Quat) -> Block:
    """The image for a new scan. It takes the newest one's place, unless that is due to be kept."""
    if sight.taken and time - image_back(sight, 0).time > LONGEST_MEMORY:
        sight.taken = 0
    if sight.taken < 2 or image_back(sight, 0).time - image_back(sight, 1).time > IMAGE_INTERVAL:
        sight.taken += 1
    image = image_back(sight, 0)
    image.time = time
    write(image.origin, 0, origin)
    write4(image.attitude, attitude)
    return image


@inline
def is_free(sight: Block, point: Vec, radius: Real) -> bool:
    """Whether a ray passed the point, or it is in the vehicle's own volume or in the column."""
    for back in range(images_kept(sight)):
        image = image_back(sight, back)
        pixel, distance = locate(sight.lens, image, point)
        if distance < image.depths[pixel] or distance < radius:
            return True
    north, east, top, bottom = sight.column[0], sight.column[1], sight.column[2], sight.column[3]
    within = math.hypot(point[0] - north, point[1] - east) < radius + COLUMN_ROOM
    return within and top - radius - COLUMN_ROOM < point[2] < bottom + radius + COLUMN_ROOM
