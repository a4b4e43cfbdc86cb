"""The sockets on which sensors are heard."""

import contextlib
import socket

from quadtool_bridge.ports import bound

MAX_DATAGRAMS = 4000  # read at once, so that a flood cannot hold the caller for ever


def listening(kind: socket.SocketKind, host: str, port: int, shared: bool = False) -> socket.socket:
    """Never blocks."""
    result = bound(kind, (host, port), shared)
    if kind == socket.SOCK_STREAM:
        result.listen(1)
    result.setblocking(False)
    return result


def datagrams(channel: socket.socket) -> list[tuple[bytes, tuple[str, int]]]:
    """Those that have arrived, oldest first, each with its sender."""
    arrived = []
    with contextlib.suppress(BlockingIOError):
        for _ in range(MAX_DATAGRAMS):
            arrived.append(channel.recvfrom(2048))
    return arrived
