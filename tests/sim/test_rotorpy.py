"""The same motor commands through our body and through RotorPy's, which is z-up and integrates with RK45."""

import numpy as np
import pytest
from rotorpy.vehicles.multirotor import Multirotor

from helpers import airframe
from quadtool_bridge.autonomy.lanes import only_lane
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import DT, Fleet

FULL_SPEED = 1000.0  # rad/s
FLIP = np.array([1, -1, -1])  # between NED or FRD, and their z-up twins


def rotorpy_twin(frame):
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


# RotorPy's rotor drag acts at the hubs, where it also makes a torque that ours leaves out.
@pytest.mark.parametrize("rotor_drag, tolerance", [(0.0, 0.01), (0.323, 0.1)])
def test_two_seconds_of_open_loop_flight_match(rotor_drag, tolerance):
    frame = airframe(rotors={"momentum": 0, "lag_up": 0.025}, drag={"rotor": rotor_drag, "quadratic": 0.05})
    fleet, twin, wind = Fleet(frame, 1), rotorpy_twin(frame), np.array([2.0, -1.0, 0.0])
    fleet.reset(np.arange(1), Conditions(wind=wind), (0, 0, -50), velocity=(3, 1, -1))
    state = {"x": np.array([0, 0, 50.0]), "v": FLIP * [3.0, 1, -1], "q": np.array([0, 0, 0, 1.0]), "w": np.zeros(3)}
    state |= {"wind": FLIP * wind, "rotor_speeds": np.full(4, FULL_SPEED * fleet.hover_throttle)}
    for step in range(200):
        throttles = fleet.hover_throttle + 0.03 * np.cos(step * np.array([0.07, 0.11, 0.13, 0.05]))
        state = twin.step(state, {"cmd_motor_speeds": FULL_SPEED * throttles}, 3 * float(DT))
        for _ in range(3):
            fleet.drive(throttles[None], DT)
    theirs = [*FLIP * state["x"], *FLIP * state["v"], state["q"][3], *FLIP * state["q"][:3], *FLIP * state["w"]]
    assert abs(theirs[7]) + abs(theirs[8]) > 0.1, "the flight should tilt the vehicle"
    assert only_lane(fleet.truth) == pytest.approx(theirs, abs=tolerance)
