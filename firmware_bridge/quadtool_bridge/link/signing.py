"""MAVLink 2 signing."""

import hashlib
import re
import time
from pathlib import Path
from typing import Any

from quadtool_bridge.files import read_text

EPOCH = 1_420_070_400  # of its time stamps: 2015, in Unix time


def read_key(path: Path) -> bytes:
    """The file holds 64 hexadecimal digits, or a passphrase whose SHA-256 is the key."""
    text = read_text(path).strip()
    return bytes.fromhex(text) if re.fullmatch(r"[\da-fA-F]{64}", text) else hashlib.sha256(text.encode()).digest()


def sign_with(mav: Any, key: bytes) -> None:
    """Sign all that is sent, and drop all that arrives without this key's signature."""
    mav.signing.secret_key, mav.signing.sign_outgoing = key, True
    mav.signing.timestamp = max(round((time.time() - EPOCH) * 1e5), 0)
    check = mav.check_signature

    def check_without_harm(*message: Any) -> bool:
        """pymavlink keeps a time stamp before it checks the signature, so one bad packet could shut out all others."""
        stamps = dict(mav.signing.stream_timestamps)
        if not (sound := check(*message)):
            mav.signing.stream_timestamps = stamps
        return sound

    mav.check_signature = check_without_harm
