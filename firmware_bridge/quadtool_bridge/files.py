"""Reading the files that users write, and writing ours so that a kill never leaves half of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import jiter
import tomli
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from quadtool_bridge.errors import InputError

MAX_BYTES = 64 * 2**20

Model = TypeVar("Model", bound=BaseModel)


def read_json(path: Path, model: type[Model]) -> Model:
    return parse_json(read_text(path), model, path)


def parse_json(text: str, model: type[Model], path: Path) -> Model:
    _parse(text, load_json, path)
    return _validate_json(text, model, str(path))


def read_toml(path: Path, model: type[Model]) -> Model:
    return validate(_parse(read_text(path), tomli.loads, path), model, str(path))


def validate(data: Any, model: type[Model], source: str) -> Model:
    return _validate_json(to_json(data), model, source)


def _validate_json(text: str | bytes, model: type[Model], source: str) -> Model:
    try:
        # Strict, so that neither `true` nor "2" passes for a number; as JSON, so that a list passes for a tuple.
        return model.model_validate_json(text, strict=True)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the more useful of the two.
        first = min(error.errors(), key=lambda e: (e["loc"] != ("version",), e["type"] != "extra_forbidden"))
        place = ".".join(map(str, first["loc"]))
        if place == "version" and isinstance(first["input"], int):
            cause = f"format version {first['input']!r} is not one that this release reads"
        elif first["type"] == "extra_forbidden":
            cause = f"unknown key {place!r}"
        else:
            cause = f"{place}: {first['msg']}".removeprefix(": ").replace("Value error, ", "")
        raise InputError(f"{source}: {cause}") from None


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
    if not data.strip():
        raise InputError(f"{path}: the file is empty")
    return data


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def load_json(text: str) -> Any:
    """Of two equal keys JSON keeps the last, which could silently drop a list of obstacles."""
    return jiter.from_json(text.encode(), catch_duplicate_keys=True)


def _parse(text: str, loads: Callable[[str], Any], path: Path) -> Any:
    try:
        return loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


@contextmanager
def replacing(path: Path, writer: str = "") -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole. Rivals need different `writer`s."""
    unfinished = path.with_name(f".{path.name}{writer}.partial")
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_json(path: Path, model: BaseModel, writer: str = "") -> None:
    with replacing(path, writer) as file:
        file.write(model.model_dump_json(indent=1).encode() + b"\n")
