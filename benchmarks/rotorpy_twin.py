"""An airframe in RotorPy, which is z-up and integrates with RK45."""

import numpy as np
from rotorpy.vehicles.multirotor import Multirotor

from quadtool_sim.airframe import Airframe

FULL_SPEED = 1000.0  # rad/s
FLIP = np.array([1, -1, -1])  # between NED or FRD, and their z-up twins


def rotorpy_twin(frame: Airframe) -> Multirotor:
    rotors, k_eta = frame.rotors, frame.rotors.max_thrust / FULL_SPEED**2
    corners = [(1, 1, 0), (-1, -1, 0), (1, -1, 0), (-1, 1, 0)]
    return Multirotor(
        dict(zip(("Ixx", "Iyy", "Izz"), frame.inertia, strict=True))
        | dict.fromkeys(("Ixy", "Ixz", "Iyz"), 0.0)
        | dict.fromkeys(("c_Dx", "c_Dy", "c_Dz"), frame.drag.quadratic)
        | {
            "mass": frame.mass,
            "num_rotors": 4,
            "rotor_pos": {f"r{k}": frame.lever * FLIP * corner for k, corner in enumerate(corners)},
            "rotor_directions": np.array([-1, -1, 1, 1]),
            "rotor_speed_min": 0,
            "rotor_speed_max": FULL_SPEED,
            "k_eta": k_eta,
            "k_m": k_eta * rotors.torque_ratio,
            "k_d": frame.drag.rotor / 4 / FULL_SPEED,
            "tau_m": rotors.lag_up,
        }
    )


def our_state(state: dict[str, np.ndarray]) -> np.ndarray:
    """Position, velocity, attitude and body rates, in NED and FRD."""
    attitude = state["q"][3], *FLIP * state["q"][:3]
    return np.array([*FLIP * state["x"], *FLIP * state["v"], *attitude, *FLIP * state["w"]])
