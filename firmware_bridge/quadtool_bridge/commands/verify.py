from argparse import Namespace

import numpy as np

from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.bundle import PRECISIONS, Bundle
from quadtool_bridge.cli import Result
from quadtool_bridge.preflight.floor import floor_findings
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.odometry import later
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.runtime.planning import Planning

ERRAND = Errand(*np.array([[0, 0, -2.0], [4, 0, -2], [-5, -5, -5], [5, 5, 0]]))


def run(options: Namespace) -> Result:
    """Loading a bundle checks it, and building what flies compiles every kernel of that."""
    path = options.find_bundle(options.bundle)
    bundle, _ = (Bundle.load(path, precision) for precision in PRECISIONS)
    orders = Orders(bundle, Briefing.of(ERRAND, 0.0, OccupancyMap.empty(ERRAND.low, ERRAND.high)), Conduct())
    orders.helm(0.0)
    later(np.ones(7), np.zeros(13), 0.0)
    if orders.plans:
        Planning(orders, Mail())
        floor_findings(np.zeros((3, 0), np.float32), bundle.manifest.sensor.mount, np.eye(4)[0], 0.0)
    text = f"{path} is whole, and reproduces its reference vectors here. The kernels are compiled."
    return Result(True, text, {"passed": True, "bundle": str(path)})
