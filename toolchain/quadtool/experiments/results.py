"""The results of trials, in a file that is rewritten as each one ends."""

from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_json

from quadtool.training.names import Subject
from quadtool_bridge.files import read_json, replacing
from quadtool_bridge.schema import Schema

RESULTS = "trials.json"


class Outcome(Schema):
    figures: dict[str, float | None]
    # For equal parts of training: the reward for a step (as printed, the return), and the episodes ended by then.
    curve: list[float | None]
    episodes: list[int]


class Entry(Outcome):
    subject: Subject
    options: dict[str, Any]
    seed: int


class _File(Schema):
    version: Literal[1] = 1
    trials: dict[str, Entry]  # by a hash of all their settings


def _line(key: str, entry: Entry) -> bytes:
    return to_json(key) + b":" + to_json(entry)


class Results:
    def __init__(self, folder: Path) -> None:
        self._path = folder / RESULTS
        self.entries = dict(read_json(self._path, _File).trials) if self._path.exists() else {}
        self._lines = {key: _line(key, entry) for key, entry in self.entries.items()}

    def add(self, key: str, entry: Entry) -> None:
        """A line for each trial, so that the file can be searched and compared."""
        self.entries[key], self._lines[key] = entry, _line(key, entry)
        lines = b",\n".join(self._lines.values())
        with replacing(self._path) as file:
            file.write(b'{"version":1,"trials":{\n' + lines + b"\n}}\n")
