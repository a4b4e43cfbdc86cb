"""What a log holds before its first tick: the orders, whole, so that it can be replayed by itself."""

import time
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np

from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.bundle import Bundle, Manifest
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import parse_json
from quadtool_bridge.log.recorder import Preamble
from quadtool_bridge.map_file import decode_map, encode_map
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.schema import Schema, Triple

HEADER, MAP = "flight.json", "map.npz"


class Header(Schema):
    version: Literal[1, 2] = 2
    manifest: Manifest
    conduct: Conduct
    errand: tuple[Triple, Triple, Triple, Triple]  # the start, the goal and the bounds
    itinerary: Itinerary = Itinerary()
    explores: bool
    thrust_curve: float  # as PX4's parameters left it


def new_log(folder: Path) -> Path:
    """A computer with no clock battery may repeat a time."""
    stem = time.strftime("flight-%Y%m%d-%H%M%S")
    names = (folder / f"{stem}{f'-{k}' * (k > 1)}.mcap" for k in count(1))
    return next(path for path in names if not path.exists())


def preamble_for(orders: Orders, thrust_curve: float) -> Preamble:
    bundle, briefing, errand = orders.bundle, orders.briefing, orders.briefing.errand
    header = Header(
        manifest=bundle.manifest,
        conduct=orders.conduct,
        errand=np.array([errand.start, errand.goal, errand.low, errand.high]).tolist(),
        itinerary=errand.itinerary,
        explores=briefing.explores,
        thrust_curve=thrust_curve,
    )
    attachments = {HEADER: header.model_dump_json().encode(), MAP: encode_map(briefing.known)}
    attachments |= {f"{role}.onnx": graph for role, graph in bundle.graphs.items()}
    mount = bundle.manifest.sensor.mount
    return Preamble(attachments, (mount.position, mount.attitude))


def orders_in(attachments: dict[str, bytes], path: Path) -> tuple[Orders, float]:
    """And the thrust curve."""
    try:
        header = parse_json(attachments[HEADER].decode(), Header, path)
        graphs = {role: attachments[f"{role}.onnx"] for role in header.manifest.policies}
        start, goal, low, high = np.array(header.errand)
        errand = Errand(start, goal, low, high, header.itinerary)
        briefing = Briefing(errand, decode_map(attachments[MAP], path), header.explores)
    except (KeyError, UnicodeDecodeError):
        raise InputError(f"{path}: not a quadtool flight log, or one that ends before its first tick") from None
    return Orders(Bundle(path, header.manifest, graphs), briefing, header.conduct), header.thrust_curve
