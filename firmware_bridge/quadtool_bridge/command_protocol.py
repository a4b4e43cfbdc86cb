"""What a client and the runtime say to each other: lines of JSON over TCP. docs/live.md describes them."""

import re
from typing import Literal

from pydantic import Field

from quadtool_bridge.errors import InputError
from quadtool_bridge.schema import Schema, Triple

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 14600
SILENCE = 1.0  # s without a line, after which a client counts as lost
LONGEST_LINE = 4096  # bytes


class Request(Schema):
    version: Literal[1] = 1
    command: Literal["goto", "hold", "resume", "return_home", "land", "status", "close"]
    position: Triple | None = None  # these three are for goto
    heading: float | None = Field(default=None, ge=-100, le=100)
    speed: float | None = Field(default=None, ge=0.5, le=100)


class Status(Schema):
    in_control: bool  # whether the runtime flies the vehicle, and so takes commands
    task: str  # errand, goto, hold, home or land
    progress: str  # idle, settling, under way, arrived, ended or holding
    position: Triple  # m, NED, from the take-off point
    velocity: Triple  # m/s, NED
    heading: float  # rad, from north toward east
    goal: Triple | None  # of the leg that is being flown
    charge: float | None  # from 0 to 1
    news: str  # the runtime's last event


class Reply(Schema):
    refusal: str | None = None
    status: Status | None = None


def address_in(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([\w.-]+):)?(\d{1,5})", text, re.ASCII)
    if not match or not 0 < int(match[2]) <= 65535:
        raise InputError(f"{text!r} is not a port like {DEFAULT_PORT}, or an address like 192.168.1.5:{DEFAULT_PORT}")
    return match[1] or DEFAULT_HOST, int(match[2])
