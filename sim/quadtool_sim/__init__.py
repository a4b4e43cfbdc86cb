"""The simulator: vehicles, worlds, LiDAR and simulated autopilots. Importing it registers the Gymnasium ids."""

from gymnasium import register

for _name in "Goto", "Navigate", "Track", "Hover", "Height", "Speed", "MultiTarget":
    register(
        f"quadtool/{_name}-v0",
        entry_point="quadtool_sim.envs.single:TaskEnv",
        vector_entry_point="quadtool_sim.envs.vector:TaskVectorEnv",
        kwargs={"task": _name},
        order_enforce=False,  # it does so itself
        disable_env_checker=True,
    )
