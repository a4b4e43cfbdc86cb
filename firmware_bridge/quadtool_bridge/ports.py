"""Taking a port of this computer."""

import errno
import socket

from quadtool_bridge.errors import InputError


def bound(kind: socket.SocketKind, address: tuple[str, int], shared: bool = False) -> socket.socket:
    """A TCP port is always `shared`, which only lets it be taken again at once."""
    result = socket.socket(socket.AF_INET, kind)
    try:
        result.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, shared or kind == socket.SOCK_STREAM)
        result.bind(address)
    except OSError as error:
        result.close()
        name = f"{'TCP' if kind == socket.SOCK_STREAM else 'UDP'} port {address[1]}"
        if error.errno == errno.EADDRINUSE:
            rivals = "quadtool, PX4, ground station or sensor driver"
            raise InputError(f"{name} is in use: is another {rivals} running?") from None
        cause = "that is not an address of this computer" if error.errno == errno.EADDRNOTAVAIL else error.strerror
        raise InputError(f"cannot listen on {address[0]}, {name}: {cause}") from None
    return result
