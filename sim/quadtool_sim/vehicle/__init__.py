"""Batched quadrotor physics under a model of PX4's inner loop."""
