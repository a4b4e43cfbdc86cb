"""The simulator: vehicles, worlds, LiDAR and simulated autopilots."""
