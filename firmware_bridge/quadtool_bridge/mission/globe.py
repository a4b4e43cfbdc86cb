"""From latitude and longitude to metres, on the sphere that PX4's local frame assumes."""

from collections.abc import Sequence
from typing import Any

import pymap3d

from quadtool_bridge.schema import Triple

_SPHERE = pymap3d.Ellipsoid(6_371_000, 6_371_000)


def home_in(message: Any) -> Triple:
    """Of a HOME_POSITION: degrees, and m above sea level."""
    return message.latitude / 1e7, message.longitude / 1e7, message.altitude / 1e3


def offset_of(place: Sequence[float], anchor: Sequence[float]) -> tuple[float, float]:
    """North and east. Each is a latitude and a longitude, in degrees."""
    north, east, down = pymap3d.geodetic2ned(*place[:2], 0, *anchor[:2], 0, _SPHERE)
    return (float(north), float(east)) if down < 1e6 else (float(down), float(down))  # the far side is not close by
