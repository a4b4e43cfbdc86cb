"""Follow a target that walks in a circle, and then come home.

Start `quadtool sitl --commands`; or on a companion `quadtool-onboard fly --commands`, and run this in quadtool-python.
"""

import math
import sys
import time
from contextlib import suppress

from quadtool_bridge.client import Refused, Vehicle

RADIUS, PACE, SECONDS = 3.0, 1.0, 15.0  # m, m/s and s

with Vehicle(*sys.argv[1:], patience=300) as vehicle:
    north, east, down = vehicle.wait_for_control().position
    began, gaps = time.monotonic(), []
    while (elapsed := time.monotonic() - began) < SECONDS:
        angle = PACE * elapsed / RADIUS
        target = north + RADIUS * math.sin(angle), east + RADIUS * (1 - math.cos(angle)), down
        with suppress(Refused):  # where the target passes an obstacle or the fence, the last goal stays
            vehicle.goto(target)
        gaps.append(math.dist(vehicle.status().position, target))
        time.sleep(0.1)
    vehicle.return_home()

print(f"Mean distance from the target: {sum(gaps) / len(gaps):.2f} m")
