"""The learners, and the networks, replay and training loop that they share."""
