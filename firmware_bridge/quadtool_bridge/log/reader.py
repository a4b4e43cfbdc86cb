"""Reading a log from its start for as long as it is whole, since a kill or a power cut leaves it with no end."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcap.exceptions import McapError
from mcap.records import Attachment, Channel, Chunk, Message
from mcap.stream_reader import CRCValidationError, StreamReader, breakup_chunk
from pydantic_core import from_json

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
        return ((topic, message) for topic, _, message in self.dated_messages(*topics))

    def dated_messages(self, *topics: str) -> Iterator[tuple[str, float, dict[str, Any]]]:
        """In the order written, which within a topic is that of time. Dates are in s since 1970."""
        channels: dict[int, str] = {}
        for record in self._records():
            if isinstance(record, Message):
                if record.channel_id in channels:
                    yield channels[record.channel_id], record.log_time / 1e9, from_json(record.data)
            elif isinstance(record, Channel) and record.topic in topics:
                channels[record.id] = record.topic

    @contextmanager
    def refusing_foreign(self) -> Iterator[None]:
        """Around what takes the messages apart."""
        try:
            yield
        except (KeyError, TypeError, ValueError, IndexError):
            raise InputError(f"{self._path}: its messages are not those of a quadtool flight log") from None

    def _records(self) -> Iterator[Any]:
        with self._path.open("rb") as file:
            if file.peek(len(MAGIC))[: len(MAGIC)] != MAGIC:
                raise InputError(f"{self._path}: not an MCAP file")
            try:
                # Only chunks bear checksums in our logs. Asked to check, the reader would sum the whole file as well.
                for record in StreamReader(file, emit_chunks=True, record_size_limit=LARGEST_RECORD).records:
                    yield from breakup_chunk(record, validate_crc=True) if isinstance(record, Chunk) else [record]
                self.whole = True
            except DAMAGE:
                return
