"""Where the sensor has looked in the last few seconds, and so which space is free to stop in."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import IMAGE, LENS, locate
from quadtool_bridge.autonomy.lanes import Block, vector, write, write4
from quadtool_bridge.autonomy.vectors import F, Quat, Real, Vec, sub
from quadtool_bridge.jit import inline

IMAGES = 14
IMAGE_INTERVAL = 0.28  # s between the images that are kept
LONGEST_MEMORY = 5.0  # s; it matters only after the scans have paused
COLUMN_ROOM = F(0.2)  # m, beyond the vehicle's radius, around the take-off and landing columns

SIGHT = np.dtype(
    [
        ("lens", LENS),
        ("taken", np.int64),  # the newest image is the last of so many, in a ring
        ("columns", np.float32, (2, 3)),  # the tops of the take-off and landing columns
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
    """Whether a ray passed the point, or it is in the vehicle's own volume or in one of its two columns."""
    for back in range(images_kept(sight)):
        image = image_back(sight, back)
        pixel, distance = locate(sight.lens, image, point)
        if distance < image.depths[pixel] or distance < radius:
            return True
    for end in range(2):
        north, east, down = sub(point, vector(sight.columns[end]))
        if math.hypot(north, east) < radius + COLUMN_ROOM and down > -radius - F(0.2):
            return True
    return False
