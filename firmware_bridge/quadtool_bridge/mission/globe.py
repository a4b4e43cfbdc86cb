"""From latitude and longitude to metres, on the sphere that PX4's local frame assumes."""

from collections.abc import Sequence

import pymap3d

_SPHERE = pymap3d.Ellipsoid(6_371_000, 6_371_000)


def offset_of(place: Sequence[float], anchor: Sequence[float]) -> tuple[float, float]:
    """North and east. Each is a latitude and a longitude, in degrees."""
    north, east, down = pymap3d.geodetic2ned(*place[:2], 0, *anchor[:2], 0, _SPHERE)
    return (float(north), float(east)) if down < 1e6 else (float(down), float(down))  # the far side is not close by
