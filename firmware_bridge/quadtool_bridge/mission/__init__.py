"""Missions as ground stations save them, and their place in the world frame."""
