"""A frame of a task: a vehicle, its target and the obstacles, from above and from the east."""

import numpy as np
from PIL import Image, ImageDraw

from quadtool_bridge.autonomy.lanes import Array, get
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.jit import kernel
from quadtool_sim.tasks.task import Scene, Task
from quadtool_sim.vehicle.fleet import rotation_of
from quadtool_sim.world.shapes import distance_to
from quadtool_sim.world.world import distances

SIDE = 256  # pixels, of each view
NEAR_SPAN, WORLD_SPAN = 5.0, 16.0  # m across a view: in the open, and among obstacles
# The NED directions of a view's right and down. From above north is up; from the east it is to the right.
VIEWS = np.array([[[0, 1, 0], [-1, 0, 0]], [[1, 0, 0], [0, 0, 1]]], np.float32)
SKY, LINE, SOLID = (250, 250, 250), (225, 228, 232), (110, 120, 130)
FRONT, REAR, TARGET = (220, 60, 40), (30, 60, 120), (20, 150, 80)


@kernel
def _solid(shapes: Array, points: Array, time: float) -> Array:
    inside = points[:, 2] > 0
    for n in range(len(points)):
        for shape in shapes:
            inside[n] |= distance_to(shape, (points[n, 0], points[n, 1], points[n, 2]), F(time)) <= 0
    return inside


def picture(task: Task, vehicle: int) -> Array:
    """RGB. Each view is a cut through the vehicle, with a line at every metre."""
    position, attitude = (get(task.fleet.truth[name], task.fleet.count)[vehicle] for name in ("position", "attitude"))
    rotors = task.fleet.airframe.lever * np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]])
    arms = rotors @ rotation_of(attitude.astype(float)).T
    return np.hstack([_view(axes, task.scene(vehicle), position, arms) for axes in VIEWS])


def _view(axes: Array, scene: Scene, position: Array, arms: Array) -> Array:
    metre = SIDE / (WORLD_SPAN if scene.world else NEAR_SPAN)
    offsets = ((np.arange(SIDE) - SIDE / 2) / metre).astype(np.float32)
    pixels = np.full((SIDE, SIDE, 3), SKY, np.uint8)
    across, down = ((offsets + start) % 1 < 1 / metre for start in axes @ position)
    pixels[:, across] = pixels[down] = LINE
    if scene.world:
        near = scene.world.shapes[distances(scene.world.shapes, position, scene.time) < WORLD_SPAN * 0.71]
        points = position + offsets[None, :, None] * axes[0] + offsets[:, None, None] * axes[1]
        pixels[_solid(near, points.reshape(-1, 3), scene.time).reshape(SIDE, SIDE)] = SOLID

    def place(offset: Array) -> tuple[float, float]:
        right, below = np.clip(axes @ offset * metre + SIDE / 2, 0, SIDE - 1).tolist()
        return right, below

    draw = ImageDraw.Draw(image := Image.fromarray(pixels))
    draw.circle(place(scene.target - position), 5, outline=TARGET, width=2)
    for arm, colour in zip(arms, (FRONT, FRONT, REAR, REAR), strict=True):
        draw.line([place(0 * arm), place(arm)], colour, 2)
        draw.circle(place(arm), 2, colour)
    draw.line([(SIDE - 1, 0), (SIDE - 1, SIDE)], SOLID)
    return np.asarray(image)
