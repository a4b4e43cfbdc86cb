"""The log's topics and their JSON messages. Foxglove knows those whose schemas have its names."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import SchemaValidator, core_schema

from quadtool_bridge.autonomy.records import Record, Step, Tick

TICKS, STEPS, SCANS, FRAMES, EVENTS = "/ticks", "/steps", "/scans", "/frames", "/events"
FLOAT32, INFO = 7, 2  # Foxglove's numbers for a type of field, and for a level of news
UPSIDE_DOWN = (0.0, 1.0, 0.0, 0.0)

_BASE64 = SchemaValidator(core_schema.bytes_schema(), {"val_json_bytes": "base64"})  # 5 times `b64decode`'s speed
_NUMBER, _INTEGER, _TEXT = {"type": "number"}, {"type": "integer"}, {"type": "string"}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _list(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _schema_of(kind: type[Record]) -> dict[str, Any]:
    return _object(time=_NUMBER, **{name: _list(_NUMBER) if n > 1 else _NUMBER for name, n in kind.FIELDS.items()})


_TIME = _object(sec=_INTEGER, nsec=_INTEGER)
_VECTOR, _QUATERNION = (_object(**dict.fromkeys(axes, _NUMBER)) for axes in ("xyz", "xyzw"))
SCHEMAS = {
    TICKS: ("quadtool.Tick", _schema_of(Tick)),
    STEPS: ("quadtool.Step", _schema_of(Step)),
    SCANS: (
        "foxglove.PointCloud",
        _object(
            timestamp=_TIME,
            frame_id=_TEXT,
            pose=_object(position=_VECTOR, orientation=_QUATERNION),
            point_stride=_INTEGER,
            fields=_list(_object(name=_TEXT, offset=_INTEGER, type=_INTEGER)),
            data=_TEXT | {"contentEncoding": "base64"},
        ),
    ),
    FRAMES: (
        "foxglove.FrameTransform",
        _object(
            timestamp=_TIME, parent_frame_id=_TEXT, child_frame_id=_TEXT, translation=_VECTOR, rotation=_QUATERNION
        ),
    ),
    EVENTS: (
        "foxglove.Log",
        _object(timestamp=_TIME, level=_INTEGER, message=_TEXT, name=_TEXT, file=_TEXT, line=_INTEGER),
    ),
}


def record_message(kind: type[Record], time: float, values: NDArray[Any]) -> dict[str, Any]:
    numbers = values[: kind.width()].tolist()
    fields = {name: numbers[at] if at.stop > at.start + 1 else numbers[at.start] for name, at in kind.columns().items()}
    return {"time": time} | fields


def record_values(kind: type[Record], message: dict[str, Any]) -> NDArray[Any]:
    """JSON's null stands for what was not finite. The fields that version 1 lacks are zero."""
    numbers: list[float | None] = []
    for name, width in kind.FIELDS.items():
        numbers += message.get(name, [0] * width) if width > 1 else [message.get(name, 0)]
    return np.array(numbers, np.float32)


def scan_message(stamp: int, points: NDArray[Any], position: Any, attitude: Any) -> dict[str, Any]:
    """For points, (3, n), from a sensor that is mounted so."""
    return {
        "timestamp": _time(stamp),
        "frame_id": "body",
        "pose": dict(zip(("position", "orientation"), _pose(position, attitude), strict=True)),
        "point_stride": 12,
        "fields": [{"name": axis, "offset": 4 * k, "type": FLOAT32} for k, axis in enumerate("xyz")],
        "data": base64.b64encode(points.T.tobytes()),
    }


def scan_points(message: dict[str, Any]) -> NDArray[Any]:
    return np.frombuffer(_BASE64.validate_python(message["data"]), np.float32).reshape(-1, 3).T.copy()


def frame_message(stamp: int, parent: str, child: str, position: Any, attitude: Any) -> dict[str, Any]:
    translation, rotation = _pose(position, attitude)
    frames = {"parent_frame_id": parent, "child_frame_id": child}
    return {"timestamp": _time(stamp), **frames, "translation": translation, "rotation": rotation}


def event_message(stamp: int, text: str) -> dict[str, Any]:
    return {"timestamp": _time(stamp), "level": INFO, "message": text, "name": "quadtool", "file": "", "line": 0}


def _time(nanoseconds: int) -> dict[str, int]:
    return dict(zip(("sec", "nsec"), divmod(nanoseconds, 10**9), strict=True))


def _pose(position: Any, attitude: Any) -> tuple[dict[str, float], dict[str, float]]:
    return dict(zip("xyz", map(float, position), strict=True)), dict(zip("wxyz", map(float, attitude), strict=True))
