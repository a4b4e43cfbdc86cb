"""Random worlds, for training, for the planner's gate and for `sitl` when it is given none."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_sim.vehicle.conditions import horizontal_vectors
from quadtool_sim.world.shapes import BOX, CYLINDER, SHAPE, SPHERE, make_shapes
from quadtool_sim.world.walls import hurdles, maze
from quadtool_sim.world.world import World, distances

# Seeds come in families, so that no world that is flown for a result can have been trained on.
TRAINING, GATE, EVALUATION = range(3)


def _places(rng: Generator, size: Array, per_square_metre: float, altitude: float | Array = 0.0) -> Array:
    count = round(per_square_metre * size[0] * size[1])
    return np.column_stack([rng.uniform(0, size[:2], (count, 2)), np.broadcast_to(np.negative(altitude), count)])


def _poles(rng: Generator, size: Array, per_square_metre: float, thickest: float) -> Array:
    centres = _places(rng, size, per_square_metre, size[2] / 2)
    diameters = rng.uniform(0.14, thickest, len(centres))
    return make_shapes(CYLINDER, centres, np.column_stack([diameters, diameters, np.full(len(centres), size[2])]))


def _boxes(rng: Generator, size: Array, per_square_metre: float, smallest: list, largest: list, aloft: bool) -> Array:
    centres = _places(rng, size, per_square_metre)
    sizes = rng.uniform(smallest, largest, centres.shape)
    centres[:, 2] = -rng.uniform(0.5, size[2], len(centres)) if aloft else -sizes[:, 2] / 2
    return make_shapes(BOX, centres, sizes, yaw=rng.uniform(0, np.pi, len(centres)))


def _balls(rng: Generator, size: Array, per_square_metre: float, top_speed: float) -> Array:
    centres = _places(rng, size, per_square_metre)
    centres[:, 2] = -rng.uniform(1, size[2], len(centres))
    legs = rng.normal(0, [6, 6, 0.3], centres.shape) * (top_speed > 0)
    diameters = rng.uniform(0.4, 1.6, (len(centres), 1))
    return make_shapes(SPHERE, centres, diameters, leg=legs, speed=rng.uniform(0, top_speed, len(centres)))


def _forest(rng: Generator, densities: tuple[float, float] = (0.06, 0.14)) -> tuple[Array, list[Array]]:
    size = rng.uniform([35, 18, 4], [55, 30, 8])
    return size, [_poles(rng, size, rng.uniform(*densities), rng.uniform(0.6, 1.2))]


def _yard(rng: Generator) -> tuple[Array, list[Array]]:
    """Crates, short walls and beams, to pass around, over or under."""
    size = rng.uniform([30, 16, 5], [45, 26, 9])
    crates = _boxes(rng, size, 0.015, [0.6, 0.6, 0.8], [2.5, 2.5, 5], aloft=False)
    walls = _boxes(rng, size, 0.006, [2, 0.15, 1.5], [4, 0.4, 7], aloft=False)
    beams = _boxes(rng, size, 0.012, [3, 0.3, 0.3], [8, 0.8, 1.2], aloft=True)
    return size, [crates, walls, beams, _balls(rng, size, 0.01, 0), _poles(rng, size, 0.02, 0.8)]


def _streets(rng: Generator) -> tuple[Array, list[Array]]:
    """Mapped buildings that bend the route, among unmapped posts and a few slow movers."""
    size = rng.uniform([32, 22, 5], [42, 28, 7])
    buildings = _boxes(rng, size, 0.005, [3, 3, 7], [8, 6, 9], aloft=False)
    buildings["mapped"] = True
    return size, [buildings, _poles(rng, size, 0.025, 0.7), _balls(rng, size, 0.006, 1.0)]


def _crowd(rng: Generator) -> tuple[Array, list[Array]]:
    """Posts, and walkers that do not give way."""
    size = rng.uniform([28, 20, 3.5], [40, 28, 5.5])
    walkers = _poles(rng, size, rng.uniform(0.02, 0.055), 1.1)
    walkers["half"][:, :2] = np.maximum(walkers["half"][:, :2], 0.18)
    lengths = rng.uniform(3, 12, len(walkers))
    walkers["leg"], walkers["pace"] = horizontal_vectors(rng, lengths), rng.uniform(0.4, 1.7, len(walkers)) / lengths
    return size, [_poles(rng, size, rng.uniform(0.05, 0.15), 1.1), walkers]


def _aviary(rng: Generator) -> tuple[Array, list[Array]]:
    """A tall space with masts, beams and birds."""
    size = rng.uniform([35, 20, 8], [50, 26, 14])
    beams = _boxes(rng, size, 0.02, [3, 0.3, 0.3], [10, 1.2, 3], aloft=True)
    return size, [_poles(rng, size, 0.025, 2.0), beams, _balls(rng, size, rng.uniform(0.03, 0.08), 2.3)]


def _grove(rng: Generator) -> tuple[Array, list[Array]]:
    """Trees with low branches, whose crowns spread the higher they are."""
    size = rng.uniform([18, 10, 3.5], [26, 14, 6])
    trunks = _poles(rng, size, rng.uniform(0.07, 0.17), 0.6)
    centres = np.repeat(trunks["centre"], 14, axis=0)
    centres[:, 2] = -rng.uniform(rng.uniform(0.5, 1.8), size[2], len(centres))
    centres[:, :2] += rng.normal(0, 1, (len(centres), 2)) * rng.uniform(0.08, 0.2) * np.minimum(-centres[:, 2:], 3)
    sizes = rng.uniform([0.3, 0.1, 0.1], [1.4, 0.6, 0.4], centres.shape)
    hedges = _boxes(rng, size, 0.012, [2, 0.5, 2.5], [7, 2, 4], aloft=False)  # to be crept under
    hedges["centre"][:, 2] -= rng.uniform(1.1, 1.6, len(hedges))
    return size, [trunks, hedges, make_shapes(BOX, centres, sizes, yaw=rng.uniform(0, np.pi, len(centres)))]


def _maze(rng: Generator) -> tuple[Array, list[Array]]:
    side, height = rng.uniform([5.5, 3.2], [9, 5])
    return np.array([4 * side, 3 * side, height]), [maze(rng, (4, 3), side, height)]


def _hurdles(rng: Generator) -> tuple[Array, list[Array]]:
    size = rng.uniform([28, 7, 4], [42, 12, 6])
    return size, [hurdles(rng, size)]


def _city(rng: Generator) -> tuple[Array, list[Array]]:
    """The HRL-SAC paper's field: mapped towers, among unmapped masts, gantries and birds."""
    size = np.array([200.0, 110, 110])
    low = size * [1, 1, 0.35]  # where the gantries and birds are
    plots = np.stack(np.meshgrid(np.linspace(30, 170, 7), np.linspace(11, 99, 5), 0), axis=-1).reshape(-1, 3)
    sizes = rng.uniform([8, 8, 25], [14, 14, 110], plots.shape)
    centres = plots + rng.uniform(-5, 5, plots.shape) * [0.4, 1, 0] - sizes * [0, 0, 0.5]
    towers = make_shapes(BOX, centres, sizes, yaw=rng.uniform(-0.4, 0.4, len(plots)), mapped=True)
    gantries, birds = _boxes(rng, low, 0.023, [4, 0.4, 0.5], [10, 1, 3], aloft=True), _balls(rng, low, 0.1, 2.0)
    for tower in towers:  # no bird may come out of a wall
        tracks = birds["centre"][:, None, :2] + np.linspace(0, 1, 6)[:, None] * birds["leg"][:, None, :2]
        birds = birds[(abs(tracks - tower["centre"][:2]) > tower["half"][:2] + 2).any(axis=2).all(axis=1)]
    return size, [towers, _poles(rng, size, 0.018, 2.0), gantries, birds]


KINDS: dict[str, Callable[[Generator], tuple[Array, list[Array]]]] = {
    "forest": _forest,
    "yard": _yard,
    "streets": _streets,
    "thicket": lambda rng: _forest(rng, (0.14, 0.19)),
    "crowd": _crowd,
    "aviary": _aviary,
    "grove": _grove,
    "maze": _maze,
    "hurdles": _hurdles,
    "city": _city,
}
SMALL = [kind for kind in KINDS if kind != "city"]
WALLED = "maze", "hurdles"  # whose walls stay whole, and which take longer
SUITES = {kind: [kind] for kind in KINDS} | {
    "mixed": SMALL,
    "gate": ["forest", "yard", "forest", "streets", "forest", "yard", "forest", "forest"],
    "training": [*SMALL, "forest", "thicket", "crowd", "crowd", "crowd", "aviary", "maze", "grove"],
}


def generate(kind: str, family: int, seed: int, radius: float) -> World:
    """A world with room for a vehicle of this radius: above 0.4 m, everything grows with it."""
    rng = np.random.default_rng([list(KINDS).index(kind), family, seed])
    size, groups = KINDS[kind](rng)
    start, goal = (
        np.array([x, *rng.uniform([0.2 * size[1], 1 - size[2]], [0.8 * size[1], -1])]) for x in (3, size[0] - 3)
    )
    if kind == "maze":  # in the middles of two corner rooms
        start[1], goal[1] = rng.permutation([1, 5]) * size[1] / 6
    if kind == "grove":  # under the crowns
        start[2], goal[2] = -rng.uniform(0.7, 1.5, 2)
    if kind == "city":
        start[2], goal[2] = -rng.uniform(8, 15, 2)
    if rng.random() < 0.25:  # the vehicle starts facing away from its goal
        start, goal = goal, start
    shapes = np.concatenate(groups)
    for end in () if kind in WALLED else (start, goal):
        column = np.linspace(end, end * [1, 1, 0], 8, dtype=np.float32)  # take-off and landing pass through it
        shapes = shapes[
            np.min([distances(shapes, point, 0.0) for point in column], axis=0)
            > (0.7 if kind == "grove" else rng.uniform(0.8, 3))
        ]
        passing = [distances(shapes, column[0], time) for time in np.arange(0, 3, 0.25)]
        shapes = shapes[(shapes["pace"] == 0) | (np.min(passing, axis=0) > 1.5)]
    growth = max(radius / 0.4, 1.0)
    for field in "centre", "half", "leg":
        shapes[field] *= growth
    low, high = growth * np.array([[0, 0, -size[2]], [size[0], size[1], 0]])
    time_limit = round((6 if kind in WALLED else 1.2) * growth * max(size[0], 28))
    return World(f"{kind}-{seed}", low, high, growth * start, growth * goal, time_limit, shapes)


def require_suite(name: object) -> None:
    if name not in (names := ["mixed", *KINDS]):
        raise InputError(f"there is no suite {name!r}: choose from {', '.join(names)}")


def suite(name: str, family: int, count: int, radius: float, seed: int = 0) -> list[World]:
    kinds = SUITES[name]
    return [generate(kinds[k % len(kinds)], family, seed * count + k, radius) for k in range(count)]


def open_field(distance: float) -> World:
    """Nothing but a goal to the north, and time to settle on it."""
    start, goal = np.array([[0, 0, -10.0], [distance, 0, -10.0]])
    low, high = np.array([[-20, -20, -30.0], [distance + 20, 20, 0]])
    return World("step", low, high, start, goal, 9 + distance / 5, np.zeros(0, SHAPE))


def drill_field() -> World:
    """Room to cruise, and to stop anywhere."""
    start, goal, low, high = np.array([[0, 0, -5.0], [60, 0, -5], [-30, -40, -20], [100, 40, 0]])
    return World("field", low, high, start, goal, 60, np.zeros(0, SHAPE))
