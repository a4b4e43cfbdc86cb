"""All that flies. Never imports torch or the simulator."""
