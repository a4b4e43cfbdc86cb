"""The client of the sensor socket."""

import socket
import threading
from collections.abc import Sequence
from time import monotonic

import numpy as np

from quadtool_bridge.sensors import socket_format as wire
from quadtool_bridge.sensors.cloud import View
from quadtool_bridge.sensors.returns import Array

TIMEOUT = 1.0  # s for which a connection may take nothing before it is made anew


class CloudSender:
    """Never blocks: a thread connects and sends, and a cloud that cannot go before the next one comes is dropped."""

    def __init__(self, port: int, host: str = "127.0.0.1") -> None:
        self._address = host, port
        self._clock_flag = wire.clock_flag_for(host)
        self._waiting: bytes | None = None
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._deliver, name="cloud sender", daemon=True)
        self._thread.start()

    def send(
        self,
        points: Array,
        time: float | None = None,
        ages: Array | None = None,
        view: View | None = None,
        healthy: bool = True,
    ) -> None:
        """`points` is (3, n), FRD, in m, and may hold zeros. `time` is the sweep's end, on `time.monotonic()`."""
        if points.ndim != 2 or len(points) != 3:
            raise ValueError(f"points must have the shape (3, n), not {points.shape}")
        kind, rows = (wire.POINTS, [*points]) if ages is None else (wire.TIMED_POINTS, [*points, ages])
        optics = (*(view or (0, 0, 0)), 0)
        self._post(kind, np.stack(rows, axis=1, dtype=np.float32)[None], time, optics, healthy)

    def send_depth(
        self, image: Array, intrinsics: Sequence[float], time: float | None = None, healthy: bool = True
    ) -> None:
        """`image` is (height, width), uint16 in mm or floats in m. `intrinsics` are fx, fy, cx and cy."""
        if image.ndim != 2 or not (image.dtype == np.uint16 or image.dtype.kind == "f"):
            raise ValueError(f"a depth image is 2-D, of uint16 or floats, not {image.shape} of {image.dtype}")
        self._post(wire.DEPTH_M if image.dtype.kind == "f" else wire.DEPTH_MM, image, time, intrinsics, healthy)

    def close(self) -> None:
        """Waits for the last cloud to go, if it can."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _post(self, kind: int, grid: Array, time: float | None, optics: Sequence[float], healthy: bool) -> None:
        flags = self._clock_flag | (0 if healthy else wire.UNHEALTHY)
        header = wire.Header(kind, flags, grid.shape[1], grid.shape[0], monotonic() if time is None else time, optics)
        message = wire.pack(header, grid)
        with self._changed:
            self._waiting = message
            self._changed.notify()

    def _take(self) -> bytes | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            message, self._waiting = self._waiting, None
            return message

    def _deliver(self) -> None:
        while message := self._take():
            with socket.socket() as connection:
                connection.settimeout(TIMEOUT)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                # With nobody listening, TCP now and then connects a port to itself, and would keep the listener out.
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
                try:
                    connection.connect(self._address)
                    while message and connection.getsockname() != connection.getpeername():
                        connection.sendall(message)
                        message = self._take()
                except OSError:
                    pass
