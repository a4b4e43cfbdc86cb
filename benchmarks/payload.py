"""Our controller and RAPTOR (foundation-policy) on the X500 in RotorPy, with a payload that neither is told of.

Both get the exact state. RAPTOR commands the motors at its own 100 Hz; ours goes through the model of PX4's rate loop,
with the airframe's delay. Ours was trained for this airframe, and RAPTOR for none in particular.
"""

from collections import deque
from collections.abc import Callable

import numba
import numpy as np
from foundation_policy import Raptor
from scipy.spatial.transform import Rotation

from measure import row
from quadtool import Controller
from quadtool_bridge.autonomy.lanes import only_lane
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.shipped import shipped_bundle
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.fleet import DT, PHYSICS_HZ, STEPS_PER_TICK, Fleet
from quadtool_sim.vehicle.rate_loop import set_throttles
from quadtool_sim.world.score import settling_time
from rotorpy_twin import FLIP, FULL_SPEED, our_state, rotorpy_twin

FRAME, HOME = load_airframe("x500"), np.array([0, 0, 10.0])
STEPS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, -1.0]])  # m, z-up
HOVER, AFTERWARDS = 6, 5  # s before a step, and after it
HOVER_THROTTLE = Fleet(FRAME, 1).hover_throttle

Pilot = Callable[[int, dict, np.ndarray], np.ndarray]  # from the physics step, the state and the target to throttles


@numba.njit
def run_rate_loop(fleet: np.ndarray) -> None:
    set_throttles(fleet[0].loop, fleet[0].truth, fleet[0].body.throttles, 1, DT)


def quadtool() -> Pilot:
    controller, fleet = Controller.load(shipped_bundle()), Fleet(FRAME, 1)
    late = round(FRAME.rate_loop.delay * PHYSICS_HZ) + 1
    setpoints = deque([(0, 0, 0, HOVER_THROTTLE)] * late, maxlen=late)

    def pilot(step: int, state: dict, target: np.ndarray) -> np.ndarray:
        only_lane(fleet.truth)[:] = seen = our_state(state)
        setpoint = setpoints[-1]
        if step % STEPS_PER_TICK == 0:
            rates, thrust = controller.step(*np.split(seen, [3, 6, 10]), FLIP * target)
            setpoint = *rates, throttle_for(F(thrust), F(FRAME.max_thrust), F(FRAME.rotors.curve))
        setpoints.append(setpoint)
        fleet.vehicles["loop"]["setpoint"][0, :, 0] = setpoints[0]
        run_rate_loop(fleet.vehicles)
        return fleet.vehicles["body"]["throttles"][0, :, 0]

    return pilot


def raptor() -> Pilot:
    policy, action = Raptor(), np.zeros(4)
    policy.reset()

    def pilot(step: int, state: dict, target: np.ndarray) -> np.ndarray:
        if step % (PHYSICS_HZ // 100) == 0:
            turn = Rotation.from_quat(state["q"]).as_matrix().ravel()
            seen = np.concatenate([state["x"] - target, turn, state["v"], state["w"], action])
            action[:] = policy.evaluate_step(seen[None])[0].clip(-1, 1)
        return (action[[0, 2, 3, 1]] + 1) / 2  # its motors run clockwise from the front right

    return pilot


def fly(pilot: Pilot, payload: float, step: np.ndarray) -> tuple[float, float, float]:
    """The RMS error of the hover's last 2 s, and the times to stay within 10 cm of the target and of where it ends."""
    twin, errors = rotorpy_twin(FRAME.model_copy(update={"mass": FRAME.mass * (1 + payload)})), []
    state = {name: np.zeros(3) for name in ("v", "w", "wind")} | {"x": HOME, "q": np.array([0, 0, 0, 1.0])}
    state["rotor_speeds"] = np.full(4, FULL_SPEED * HOVER_THROTTLE)
    for count in range((HOVER + AFTERWARDS) * PHYSICS_HZ):
        target = HOME + step * (count >= HOVER * PHYSICS_HZ)
        state = twin.step(state, {"cmd_motor_speeds": FULL_SPEED * pilot(count, state, target)}, float(DT))
        errors.append(state["x"] - target)
    _, hover, after = np.split(np.array(errors), [(HOVER - 2) * PHYSICS_HZ, HOVER * PHYSICS_HZ])
    times = np.arange(1, len(after) + 1) / PHYSICS_HZ
    to_target, to_rest = (settling_time(times, offsets) or np.inf for offsets in (after, after - after[-1]))
    return np.sqrt(np.square(hover).sum(axis=1).mean()), to_target, to_rest


row("Payload", "Controller", "Hover error", "Mean 1 m step, to 10 cm of the target", "To 10 cm of where it ends")
for payload in 0, 0.2:
    for make in quadtool, raptor:
        hover, *times = np.mean([fly(make(), payload, step) for step in STEPS], axis=0)
        row(f"{payload:.0%}", make.__name__, f"{1000 * hover:.2f} mm", *(f"{time:.2f} s" for time in times))
