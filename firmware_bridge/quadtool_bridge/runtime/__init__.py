"""The 150 Hz control loop, the 10 Hz planner process and the flight around them."""
