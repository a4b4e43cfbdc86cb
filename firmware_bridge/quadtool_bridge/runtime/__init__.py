"""The 150 Hz control loop with its supervisor, and the 10 Hz planner process."""
