"""The HRL-SAC paper's controller and planner as printed. They are for comparison, and never fly on a vehicle."""
