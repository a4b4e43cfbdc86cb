"""The same motor commands through our body and through RotorPy's."""

import numpy as np
import pytest

from helpers import airframe
from quadtool_bridge.autonomy.lanes import only_lane
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import DT, Fleet
from rotorpy_twin import FLIP, FULL_SPEED, our_state, rotorpy_twin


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
    theirs = our_state(state)
    assert abs(theirs[7]) + abs(theirs[8]) > 0.1, "the flight should tilt the vehicle"
    assert only_lane(fleet.truth) == pytest.approx(theirs, abs=tolerance)
