"""Jobs for other processes, which must be able to import them."""

import os
import signal

from quadtool_bridge.errors import InputError


def doubled(number, folder):
    """Its worker is killed, once, if the folder holds a file named for the number."""
    if (sentence := folder / str(number)).exists():
        sentence.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return 2 * number


def refuse(number):
    raise InputError(f"no {number}")


def own_id(_):
    return os.getpid()
