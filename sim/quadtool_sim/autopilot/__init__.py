"""The far end of the MAVLink link in SITL: PX4 on our physics, or the stand-in."""
