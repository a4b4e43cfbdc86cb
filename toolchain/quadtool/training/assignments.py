"""NAME=VALUE arguments. Values are JSON, in which a word needs no quotes, and several are parted by commas."""

import re
from collections.abc import Sequence
from typing import Any

from quadtool_bridge.errors import InputError
from quadtool_bridge.files import load_json


def _as_json(token: re.Match[str]) -> str:
    word = token[0].strip()
    if not word or word.startswith('"'):
        return word
    if word.lower() in ("true", "false", "null", "none"):
        return word.lower().replace("none", "null")
    for number in int, float:
        try:
            return repr(number(word))
        except ValueError:
            continue
    return '"' + word.replace("\\", "\\\\") + '"'


def choices_in(assignments: Sequence[str]) -> dict[str, list[Any]]:
    choices: dict[str, list[Any]] = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        try:
            values = load_json("[" + re.sub(r'\s*"[^"]*"|[^][,"]+', _as_json, text) + "]")
        except ValueError:
            values = []
        if not (name and values):
            raise InputError(f"{assignment!r} is not NAME=VALUE, as in gamma=0.98 or actor_layers=[64,64]")
        if name in choices:
            raise InputError(f"{name} is given twice")
        choices[name] = values
    return choices


def values_in(assignments: Sequence[str]) -> dict[str, Any]:
    choices = choices_in(assignments)
    for name, values in choices.items():
        if len(values) > 1:
            raise InputError(f"{name} has several values: write a list as [64,64], or try each with `quadtool sweep`")
    return {name: values[0] for name, values in choices.items()}
