"""Reading PX4's ULog files, whole, cut short or damaged."""

import gzip
import io
import lzma
import zlib
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pyulog import ULog

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError, printable

IMU, SETPOINTS, ATTITUDE = "sensor_combined", "vehicle_rates_setpoint", "vehicle_attitude"
POSITION, LANDED, BATTERY = "vehicle_local_position", "vehicle_land_detected", "battery_status"
MOTORS = "actuator_motors", "actuator_outputs"  # before v1.13 there is only the second
TOPICS = IMU, SETPOINTS, ATTITUDE, POSITION, LANDED, BATTERY, *MOTORS

OPENERS: dict[str, Any] = {".xz": lzma.open, ".gz": gzip.open}
MAX_BYTES = 2**31  # once unpacked
MAX_DURATION = 6 * 3600  # s
MAX_FIELDS, MAX_NESTING = 4096, 8  # of one topic
MAX_REWINDS = 100
STRAY = 5.0  # s by which a timestamp may differ from its neighbours'


class Series(NamedTuple):
    times: Array  # s since PX4 booted, rising
    values: Array  # a row for each time

    @property
    def interval(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else np.inf


@dataclass(frozen=True)
class Log:
    path: Path
    ulog: ULog
    topics: dict[str, dict[str, Array]]  # the first instance of each

    def has(self, topic: str, *fields: str) -> bool:
        return {"timestamp", *fields} <= self.topics.get(topic, {}).keys()

    def series(self, topic: str, *fields: str, limit: float = np.inf) -> Series:
        """Without the rows that damage has put out of order, or made larger than `limit`."""
        if not self.has(topic, *fields):
            lack = topic + (f" with {', '.join(fields)}" if topic in self.topics else "")
            raise InputError(f"{self.path}: the log has no {lack}. It is cut short, or SDLOG_PROFILE lacks bit 0")
        data = self.topics[topic]
        with np.errstate(invalid="ignore"):
            values = np.array([data[field] for field in fields], float).reshape(len(fields), len(data["timestamp"])).T
        times = data["timestamp"] / 1e6
        neighbours = np.median(sliding_window_view(np.pad(times, 2, "edge"), 5), axis=1)
        sound = (abs(times - neighbours) <= STRAY) & (abs(times - np.median(times)) <= MAX_DURATION)
        sound &= (abs(values) < limit).all(axis=1)
        times, values = times[sound], values[sound]
        rising = np.diff(np.maximum.accumulate(times), prepend=-1.0) > 0
        return Series(times[rising], values[rising])

    @property
    def span(self) -> tuple[float, float]:
        ends = [time for topic in self.topics if self.has(topic) for time in self.series(topic).times[-1:]]
        start = self.ulog.start_timestamp / 1e6
        return start, float(max([start, *ends]))

    @property
    def flights(self) -> list[tuple[float, float]]:
        """From and to when PX4 held that it was in the air."""
        if not self.has(LANDED, "landed"):
            return []
        times, landed = self.series(LANDED, "landed")
        changes = np.flatnonzero(np.diff(landed[:, 0] == 0, prepend=False, append=False))
        edges = np.append(times, self.span[1])[changes].tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))

    @property
    def version(self) -> str | None:
        if not isinstance(self.ulog.msg_info_dict.get("ver_sw_release"), int):
            return None
        major, minor, patch, _ = self.ulog.get_version_info()
        return f"{major}.{minor}.{patch}" if major else None


class _Bytes(io.BytesIO):
    """pyulog steps back and tries again where it meets damage, which at the end of a file can go on for ever."""

    rewinds = 0

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if not self.read(1):
            self.rewinds += 1
        else:
            super().seek(-1, io.SEEK_CUR)
        if self.rewinds > MAX_REWINDS:
            raise EOFError("it ends within its definitions")
        return super().seek(offset, whence)


def read_log(path: Path) -> Log:
    data = _unpacked(path)
    try:
        with redirect_stdout(io.StringIO()):  # pyulog prints what it finds wrong
            formats = ULog(_Bytes(data), parse_header_only=True).message_formats
            for topic in TOPICS:
                _count_fields(topic, formats)
            ulog = ULog(_Bytes(data), list(TOPICS))
    except Exception as error:  # damage surfaces in pyulog as errors of many kinds
        raise InputError(f"{path}: the log is damaged beyond reading: {error}") from None
    return Log(path, ulog, {topic.name: topic.data for topic in reversed(ulog.data_list)})


def _unpacked(path: Path) -> bytes:
    too_large = InputError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GB")
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            if path.stat().st_size > MAX_BYTES:
                raise too_large
            if (start := file.read(len(ULog.HEADER_BYTES))) != ULog.HEADER_BYTES:
                raise InputError(f"{path}: not a PX4 log, which starts with 'ULog'. PX4 writes them as .ulg files")
            if len(data := start + file.read(MAX_BYTES)) > MAX_BYTES:
                raise too_large
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return data


def _count_fields(name: str, formats: dict[str, Any], depth: int = 0) -> int:
    if name not in formats:
        return 1
    if depth > MAX_NESTING:
        raise ValueError(f"{name} is nested more than {MAX_NESTING} deep")
    count = 1
    for kind, length, _ in formats[name].fields:
        count += max(length, 1) * _count_fields(kind, formats, depth + 1)
        if count > MAX_FIELDS:
            raise ValueError(f"{name} has more than {MAX_FIELDS} fields")
    return count


def describe_log(log: Log) -> dict[str, Any]:
    """Facts that JSON can hold, and under `lines` the same as text."""
    (start, end), in_air = log.span, sum(end - start for start, end in log.flights)
    rates = {topic: round(1 / log.series(topic).interval, 1) for topic in TOPICS if log.has(topic)}
    hardware, damaged = str(log.ulog.msg_info_dict.get("ver_hw", "unknown hardware")), bool(log.ulog.file_corruption)
    named = {"IMU": IMU, "rate setpoints": SETPOINTS, "motors": MOTORS[MOTORS[0] not in rates], "velocity": POSITION}
    lines = [
        f"A log of PX4 {log.version or '(version unknown)'} on {printable(hardware)}",
        f"{end - start:.0f} s long; " + (f"{in_air:.0f} s in the air" if in_air else "never leaves the ground"),
        "Logged at: " + ", ".join(f"{name} {rates.get(topic, 0):.0f} Hz" for name, topic in named.items()),
    ]
    if damaged or log.ulog.dropouts:
        lines.append(f"Gaps: {len(log.ulog.dropouts)} dropouts" + ", and damaged parts that were skipped" * damaged)
    return {
        "duration": round(end - start, 2),
        "time_in_air": round(in_air, 2),
        "px4_version": log.version,
        "hardware": hardware,
        "rates": rates,
        "dropouts": len(log.ulog.dropouts),
        "damaged": damaged,
        "lines": lines,
    }
