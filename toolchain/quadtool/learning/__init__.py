"""Networks, replay and the SAC update."""
