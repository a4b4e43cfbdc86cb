"""The MAVLink dialect, and PX4's flight modes in it."""

from enum import IntEnum

from pymavlink.dialects.v20 import development as mavlink  # `common` lacks CURRENT_MODE

__all__ = ["Mode", "mavlink", "mode_name"]


class Mode(IntEnum):
    """PX4's `custom_mode`: a main mode in the third byte and a sub-mode in the fourth."""

    POSITION = 3 << 16
    ALTITUDE = 2 << 16
    RETURN = 4 << 16 | 5 << 24
    HOLD = 4 << 16 | 3 << 24
    LAND = 4 << 16 | 6 << 24
    OFFBOARD = 6 << 16

    @property
    def parts(self) -> tuple[int, int]:
        return self >> 16 & 0xFF, self >> 24


def mode_name(custom_mode: int) -> str:
    return {mode.value: mode.name.title() for mode in Mode}.get(custom_mode, f"mode {custom_mode:#x}")
