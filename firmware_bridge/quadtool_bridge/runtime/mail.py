"""All that the runtime's processes tell each other."""

import numpy as np

from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.runtime.mailbox import Letter, Mailbox
from quadtool_bridge.sensors.cloud import MAX_POINTS

MAX_TEXT = 400  # bytes


class Mail:
    def __init__(self) -> None:
        self.ticks = Mailbox(Tick.width(), 2048)
        self.events = Mailbox(MAX_TEXT, 256, np.uint8)  # what the control loop has to say
        self.sweeps = Mailbox(0)  # stamped with the time of the last healthy one
        self.sensor_faults = Mailbox(MAX_TEXT, dtype=np.uint8)
        self.plans = Mailbox(Step.width(), 256)  # stamped with the time of their scan
        self.scans = Mailbox(Step.width() + 3 * MAX_POINTS, 16)  # a step, and then its points as (3, n)
        self.requests = Mailbox(Tick.FIELDS["directive"], 16)  # of clients; an empty one says that its client is lost
        self.refusals = Mailbox(MAX_TEXT, dtype=np.uint8)  # stamped as their request; empty if it was obeyed
        self.way_home = Mailbox(1)  # s
        self.origin = Mailbox(3, dtype=np.float64)  # the place of the world's, for a map that is saved
        self.odometry = Mailbox(7, dtype=np.float64)  # position and attitude
        self.odometry_frame, self.odometry_faults, self.odometry_doubts = (
            Mailbox(MAX_TEXT, dtype=np.uint8) for _ in range(3)
        )


def post_text(box: Mailbox, text: str, stamp: float | None = None) -> None:
    box.post(np.frombuffer(text.encode()[:MAX_TEXT], np.uint8), stamp)


def text_of(letter: Letter) -> str:
    return letter.values.tobytes().decode(errors="ignore")
