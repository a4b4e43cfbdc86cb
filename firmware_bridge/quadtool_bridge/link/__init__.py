"""MAVLink and PX4."""
