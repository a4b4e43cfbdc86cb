"""A serial port that reads and writes like a socket that never blocks."""

import errno
import os

import serial

from quadtool_bridge.errors import InputError

MAX_BACKLOG = 0.01  # s of bytes waiting to go out, beyond which a message is dropped


class SerialPort:
    def __init__(self, device: str, baud: int) -> None:
        try:
            self._port = serial.Serial(device, baud, timeout=0, exclusive=True)
        except (serial.SerialException, ValueError) as error:
            number = getattr(error, "errno", None)
            causes = {errno.EAGAIN: "another program has it open", errno.EACCES: "join its group, usually dialout"}
            cause = causes.get(number, os.strerror(number)) if number else error
            raise InputError(f"cannot open {device}: {cause}") from None
        self._backlog = max(MAX_BACKLOG * baud / 10, 280)

    def recvfrom(self, size: int) -> tuple[bytes, None]:
        if data := os.read(self.fileno(), size):
            return data, None
        raise BlockingIOError

    def send(self, data: bytes) -> None:
        if self._port.out_waiting < self._backlog:
            os.write(self.fileno(), data)

    def fileno(self) -> int:
        return self._port.fileno()

    def close(self) -> None:
        self._port.close()
