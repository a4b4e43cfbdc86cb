"""Obstacle worlds and what a LiDAR sees of them."""
