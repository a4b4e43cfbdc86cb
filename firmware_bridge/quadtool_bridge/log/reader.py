"""Reading a log from its start for as long as it is whole, since a kill or a power cut leaves it with no end."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcap.exceptions import McapError
from mcap.records import Attachment, Channel, Message
from mcap.stream_reader import CRCValidationError, StreamReader

from quadtool_bridge.errors import InputError
from quadtool_bridge.log.preamble import orders_in

MAGIC = b"\x89MCAP0\r\n"
LARGEST_RECORD = 256 << 20
DAMAGE = McapError, CRCValidationError, struct.error, RuntimeError, ValueError, MemoryError, OverflowError


class FlightLog:
    def __init__(self, path: Path) -> None:
        self._path, self.whole = path, False  # whether reading has come to a proper end
        attachments = {}
        for record in self._records():
            if isinstance(record, Channel):
                break
            if isinstance(record, Attachment):
                attachments[record.name] = record.data
        self.orders, self.thrust_curve = orders_in(attachments, path)

    def messages(self, *topics: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """In the order written, which within a topic is that of time."""
        channels = {}
        for record in self._records():
            if isinstance(record, Channel) and record.topic in topics:
                channels[record.id] = record.topic
            elif isinstance(record, Message) and record.channel_id in channels:
                yield channels[record.channel_id], json.loads(record.data)

    def _records(self) -> Iterator[Any]:
        with self._path.open("rb") as file:
            if file.peek(len(MAGIC))[: len(MAGIC)] != MAGIC:
                raise InputError(f"{self._path}: not an MCAP file")
            try:
                yield from StreamReader(file, validate_crcs=True, record_size_limit=LARGEST_RECORD).records
                self.whole = True
            except DAMAGE:
                return
