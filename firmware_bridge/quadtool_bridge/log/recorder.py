"""The logger's process. It only reads mailboxes, so no disk or terminal can hold up the flight."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.writer import CompressionType, IndexType, Writer
from pydantic_core import to_json

from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.log import topics
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.mail import Mail, text_of
from quadtool_bridge.runtime.mailbox import Letter

INTERVAL = 0.25  # s between writes, and so about what a kill loses


class Preamble(NamedTuple):
    attachments: dict[str, bytes]
    mount: tuple[Any, Any]  # the sensor's position and attitude


class Recorder:
    def __init__(self, path: Path, preamble: Preamble) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._mount = path.open("xb"), preamble.mount
        self._writer = Writer(self._file, 8 << 20, CompressionType.LZ4, IndexType.ALL)
        self._writer.start(library="quadtool")
        self._epoch = time.time_ns() - time.monotonic_ns()
        for name, data in preamble.attachments.items():
            self._writer.add_attachment(time.time_ns(), time.time_ns(), name, "application/octet-stream", data)
        self._channels = {
            topic: self._writer.register_channel(
                topic, "json", self._writer.register_schema(name, "jsonschema", to_json(schema))
            )
            for topic, (name, schema) in topics.SCHEMAS.items()
        }
        self._disk = ThreadPoolExecutor(1)  # a memory card may take seconds to sync
        self._synced = self._disk.submit(os.fsync, self._file)

    def write(self, scans: list[Letter], ticks: list[Letter], events: list[Letter]) -> None:
        ticks = [tick for tick in ticks if tick.values[Tick.columns()["logged"]].item()]
        for when, values in scans if ticks else ():
            stamp, points = self._stamp(when), values[Step.width() :].reshape(3, -1)
            self._add(topics.SCANS, stamp, topics.scan_message(stamp, points, *self._mount))
            self._add(topics.STEPS, stamp, topics.record_message(Step, when, values))
            for frame in ("map", "ned", (0, 0, 0), topics.UPSIDE_DOWN), ("ned", "body", values[:3], values[6:10]):
                self._add(topics.FRAMES, stamp, topics.frame_message(stamp, *frame))
        for when, values in ticks:
            self._add(topics.TICKS, self._stamp(when), topics.record_message(Tick, when, values))
        for letter in events:
            stamp = self._stamp(letter.time)
            self._add(topics.EVENTS, stamp, topics.event_message(stamp, text_of(letter)))
        self._writer.flush()
        if self._synced.done():
            self._synced = self._disk.submit(os.fsync, self._file)

    def finish(self) -> None:
        self._disk.shutdown()
        self._writer.finish()
        self._file.flush()
        os.fsync(self._file)
        self._file.close()

    def _stamp(self, monotonic: float) -> int:
        return self._epoch + round(monotonic * 1e9)

    def _add(self, topic: str, stamp: int, message: dict[str, Any]) -> None:
        self._writer.add_message(self._channels[topic], stamp, to_json(message, inf_nan_mode="null"), stamp)


def record(lifeline: Lifeline, path: Path, preamble: Preamble, mail: Mail) -> None:
    """It also prints the events, and goes on doing so if the disk fails."""
    os.nice(10)
    try:
        recorder, going = Recorder(path, preamble), True
        while going:
            going = _pause(lifeline)
            recorder.write(mail.scans.drain(), mail.ticks.drain(), _shown(mail.events.drain()))
        recorder.finish()
    except OSError as error:
        _show(f"{path} cannot be written, so the flight goes on with no log: {error.strerror}")
        while _pause(lifeline):
            _shown(mail.events.drain())


def _pause(lifeline: Lifeline) -> bool:
    if going := lifeline.holds():
        time.sleep(INTERVAL)
    return going


def _shown(events: list[Letter]) -> list[Letter]:
    for letter in events:
        _show(text_of(letter))
    return events


def _show(text: str) -> None:
    with suppress(OSError):  # the terminal may have gone with an SSH session
        print("".join(filter(str.isprintable, text)), file=sys.stderr, flush=True)
