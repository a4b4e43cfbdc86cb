"""Writing a picture, and the panels that several share."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from quadtool_bridge.files import replacing

BLUE, GREEN, RED, GREY = "#1f6fb4", "#1a9850", "#d7301f", "#666666"


def write_picture(path: Path, title: str, draw: Callable[[Any], None]) -> None:
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(13, 6.5), dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False)
    draw(figure)
    entries = {name: mark for axes in figure.axes for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=8, frameon=False)
    with replacing(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # of a name that the font lacks
        figure.savefig(file, format="png")


def plan_view(axes: Any, title: str = "From above") -> Any:
    """To be drawn on as east, north."""
    axes.set(title=title, xlabel="east, m", ylabel="north, m")
    axes.set_aspect("equal", adjustable="datalim")
    return axes


def mark(axes: Any, point: Any, name: str) -> None:
    symbol, colour = {"origin": ("+", "black"), "goal": ("*", RED)}.get(name, ("o", GREEN))
    edge = {} if symbol == "+" else {"markeredgecolor": "white"}
    axes.plot(point[1], point[0], symbol, color=colour, markersize=15 if symbol == "*" else 10, label=name, **edge)
