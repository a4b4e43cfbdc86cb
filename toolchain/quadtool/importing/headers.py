"""The lines of text with which PCD, PLY and OctoMap files begin."""

import codecs
import io
import math

MAX_HEADER = 1 << 20  # bytes

Line = tuple[int, list[str]]  # its number, and its words


def split_header(data: bytes, last: str) -> tuple[list[Line], io.BytesIO]:
    """The lines that are not blank, up to the one that begins with the word `last`; and the file from there on."""
    file, lines = io.BytesIO(data), []
    file.seek(len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8))
    for number, line in enumerate(iter(lambda: file.readline(max(MAX_HEADER - file.tell(), 0)), b""), 1):
        if words := line.decode("ascii", "replace").split():
            lines.append((number, words))
            if words[0].lower() == last.lower():
                return lines, file
    raise ValueError(f"its header has no {last} line: the file is damaged, or of another format")


def number_in(line: Line, word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"line {line[0]}: {word[:40]!r} is not a number such as 12 or 0.25") from None


def count_in(line: Line, word: str) -> int:
    if not (0 <= (value := number_in(line, word)) < math.inf and value.is_integer()):
        raise ValueError(f"line {line[0]}: {word[:40]!r} is not a count")
    return int(value)


def entries(lines: list[Line]) -> dict[str, Line]:
    """By their first words, in lower case, which are left out. Comments are left out too."""
    found: dict[str, Line] = {}
    for number, (key, *values) in lines:
        if not key.startswith("#") and found.setdefault(key.lower(), (number, values))[1] != values:
            raise ValueError(f"line {number}: {key[:40]!r} is given twice")
    return found


def single(found: dict[str, Line], key: str) -> tuple[Line, str]:
    if key.lower() not in found:
        raise ValueError(f"its header has no {key} line")
    if len((line := found[key.lower()])[1]) != 1:
        raise ValueError(f"line {line[0]}: {key} takes one value")
    return line, line[1][0]
