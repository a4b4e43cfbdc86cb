"""The sockets on which sensors are heard."""

import contextlib
import errno
import socket

from quadtool_bridge.errors import InputError

MAX_DATAGRAMS = 4000  # read at once, so that a flood cannot hold the caller for ever


def listening(kind: socket.SocketKind, host: str, port: int, shared: bool = False) -> socket.socket:
    """Never blocks. A TCP port is always `shared`, which only lets it be taken again at once."""
    result = socket.socket(socket.AF_INET, kind)
    try:
        result.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, shared or kind == socket.SOCK_STREAM)
        result.bind((host, port))
        if kind == socket.SOCK_STREAM:
            result.listen(1)
    except OSError as error:
        result.close()
        causes = {
            errno.EADDRINUSE: "it is in use; is another quadtool, driver or viewer running?",
            errno.EADDRNOTAVAIL: "that is not an address of this computer",
        }
        cause = causes.get(error.errno or 0, error.strerror)
        raise InputError(f"cannot listen for the sensor on {host}, port {port}: {cause}") from None
    result.setblocking(False)
    return result


def datagrams(channel: socket.socket) -> list[tuple[bytes, tuple[str, int]]]:
    """Those that have arrived, oldest first, each with its sender."""
    arrived = []
    with contextlib.suppress(BlockingIOError):
        for _ in range(MAX_DATAGRAMS):
            arrived.append(channel.recvfrom(2048))
    return arrived
