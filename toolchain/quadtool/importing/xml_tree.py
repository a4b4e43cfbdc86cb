"""XML as Gazebo and ROS write it, in elements that know their file and line."""

import math
import re
from pathlib import Path
from typing import Any
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException, sax

from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_text

MAX_DEPTH = 100
MAX_NUMBER = 1e9

_DECLARATION = re.compile(r"<\?xml\s[^<>\n]*\?>")


class Node:
    __slots__ = "attributes", "children", "line", "path", "tag", "text"

    def __init__(self, tag: str, attributes: dict[str, str], path: Path, line: int) -> None:
        self.tag, self.attributes, self.path, self.line = tag, attributes, path, line
        self.text = ""
        self.children: list[Node] = []

    @property
    def name(self) -> str:
        return self.get("name")

    def __str__(self) -> str:
        return f"{self.tag} {self.name[:80]!r}" if self.name else f"<{self.tag}>"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: line {self.line}: {cause}")

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "").strip()

    def flag(self, attribute: str) -> bool:
        if (written := self.get(attribute).lower()) not in ("", "0", "false", "1", "true"):
            raise self.error(f"{attribute} must be true or false, not {written[:40]!r}")
        return written in ("1", "true")

    def all(self, tag: str) -> list["Node"]:
        return [child for child in self.children if child.tag == tag]

    def find(self, tag: str) -> "Node | None":
        found = self.all(tag)
        if len(found) > 1 and any(other._content() != found[0]._content() for other in found[1:]):
            raise found[1].error(f"{self} has more than one <{tag}>")
        return found[0] if found else None

    def _content(self) -> tuple[Any, ...]:
        return self.tag, self.attributes, self.text.split(), [child._content() for child in self.children]

    def need(self, tag: str) -> "Node":
        if (child := self.find(tag)) is None:
            raise self.error(f"{self} has no <{tag}>")
        return child

    def text_of(self, tag: str) -> str:
        return child.text if (child := self.find(tag)) else ""

    def has(self, key: str) -> bool:
        return key in self.attributes or self.find(key) is not None

    def numbers(self, key: str | None, count: int) -> list[float]:
        """Those of an attribute as in URDF, of a child as in SDF, or with no key, of the element itself."""
        if key is not None and key not in self.attributes:
            return self.need(key).numbers(None, count)
        written = self.text if key is None else self.attributes[key]
        try:
            values = [float(word) for word in written.split()]
        except ValueError:
            values = [math.nan]
        if len(values) != count or not all(abs(value) <= MAX_NUMBER for value in values):
            wanted = "a number such as 0.25" if count == 1 else f"{count} numbers with spaces between"
            raise self.error(f"{key or self.tag} must be {wanted}, not {' '.join(written.split())[:60]!r}")
        return values

    def number(self, key: str) -> float:
        return self.numbers(key, 1)[0]

    def amount(self, key: str, may_be_zero: bool = False) -> float:
        if (value := self.number(key)) < (0 if may_be_zero else 1e-30):
            raise self.error(f"{key} of {self} is {value:g}, and must be positive")
        return value


class _Builder(ContentHandler):
    _locator: Any

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.open = [Node("", {}, path, 0)]
        self._texts: list[list[str]] = [[]]

    def startElement(self, name: str, attrs: Any) -> None:
        parent = self.open[-1]
        node = Node(name, dict(attrs.items()), parent.path, self._locator.getLineNumber())
        if len(self.open) > MAX_DEPTH:
            raise node.error(f"elements are nested more than {MAX_DEPTH} deep")
        if name.startswith("xacro:"):
            raise node.error(f"<{name}> is a macro: expand the file with `xacro` first")
        parent.children.append(node)
        self.open.append(node)
        self._texts.append([])

    def characters(self, content: str) -> None:
        self._texts[-1].append(content)

    def endElement(self, name: str) -> None:
        self.open.pop().text = "".join(self._texts.pop()).strip()


def read_xml(path: Path) -> Node:
    return parse_xml(read_text(path), path)


def parse_xml(text: str, path: Path) -> Node:
    """Like Gazebo, it allows prefixes that are never declared, and blank lines or comments above the declaration."""
    builder = _Builder(path)
    try:
        sax.parseString(_DECLARATION.sub("", text, count=1).encode(), builder)
    except SAXParseException as error:
        raise InputError(f"{path}: line {error.getLineNumber()}: not valid XML: {error.getMessage()}") from None
    except DefusedXmlException:
        raise InputError(f"{path}: XML entities and external definitions are not read") from None
    except (LookupError, ValueError) as error:  # from a declaration that is spread over lines
        raise InputError(f"{path}: not valid XML: {error}") from None
    return builder.open[0].children[0]
