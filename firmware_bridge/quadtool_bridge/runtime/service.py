"""Telling systemd, if it started us, that the control loop is alive."""

import os
import socket
from contextlib import suppress


def is_service() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def notify(news: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.sendto(news.encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", address.startswith("@")))
