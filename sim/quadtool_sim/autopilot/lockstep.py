"""Our simulator as PX4's physics: sensors out, motor commands in, one step at a time."""

import math
import select
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, only_lane
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.transport import Transport
from quadtool_bridge.runtime.child import Lifeline
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.globe import HOME, MAGNETIC_FIELD, send_truth, to_global
from quadtool_sim.autopilot.px4_process import EXTERNAL_PHYSICS, parameters_for, running_px4
from quadtool_sim.autopilot.stage import Pace, Stage
from quadtool_sim.vehicle.estimator import POSITION_NOISE, VELOCITY_NOISE
from quadtool_sim.vehicle.fleet import Fleet, rotation_of

STEP_MICROSECONDS = 4000
STEP = STEP_MICROSECONDS / 1e6
IMU, MAGNETOMETER_AND_BAROMETER = 0x3F, 0x1BC0  # HIL_SENSOR.fields_updated
# Accelerometer in m/s², gyro in rad/s, magnetometer in gauss, barometer in hPa.
# PX4 takes a quiet sensor for a stuck one.
NOISE = np.repeat([0.05, 0.003, 0.002, 0.01], [3, 3, 3, 1])
PATIENCE = 5.0  # s


class Sensors:
    """An IMU at 250 Hz, a magnetometer and a barometer at 50 Hz, and a receiver as good as RTK GPS at 10 Hz."""

    def __init__(self, mav: Any, seed: int) -> None:
        self._mav, self._rng, self._velocity = mav, np.random.default_rng(seed), np.zeros(3)

    def send(self, step: int, state: Array) -> None:
        stamp, position, velocity = step * STEP_MICROSECONDS, state[:3], state[3:6]
        if step % 25 == 0:
            self._send_gps(
                stamp, self._rng.normal(position, POSITION_NOISE), self._rng.normal(velocity, VELOCITY_NOISE)
            )
            send_truth(self._mav, stamp, state)
        force, self._velocity = (velocity - self._velocity) / STEP - (0, 0, GRAVITY), velocity
        to_body, altitude = rotation_of(state[6:10]).T, HOME[2] / 1000 - position[2]
        pressure = 1013.25 * (1 - 2.25577e-5 * altitude) ** 5.25588
        readings = self._rng.normal([*to_body @ force, *state[10:13], *to_body @ MAGNETIC_FIELD, pressure], NOISE)
        fields = IMU if step % 5 else IMU | MAGNETOMETER_AND_BAROMETER
        self._mav.hil_sensor_send(stamp, *readings.tolist(), 0, altitude, 15, fields)

    def _send_gps(self, stamp: int, position: Array, velocity: Array) -> None:
        north, east, down = np.rint(100 * velocity).astype(int).tolist()
        course = round(100 * math.degrees(math.atan2(east, north))) % 36000
        self._mav.hil_gps_send(
            stamp, 3, *to_global(position), 30, 40, round(math.hypot(north, east)), north, east, down, course, 16
        )


def simulate_for_px4(
    lifeline: Lifeline, stage: Stage, airframe: Airframe, seed: int, server: socket.socket, executable: Path
) -> None:
    fleet = Fleet.parked(airframe, stage.world.start, seed)
    motors, truth = np.zeros((1, 4)), only_lane(fleet.truth)
    fleet.drive(motors, STEP)
    stage.open()
    with running_px4(executable, EXTERNAL_PHYSICS, parameters_for(airframe, fleet.hover_throttle)) as require_running:
        _await(server, require_running, "connect to the simulator", 4 * PATIENCE)
        link = Transport(server.accept()[0], system=1, component=51)
        sensors, pace = Sensors(link.mav, seed), Pace(STEP)
        step, answering = 0, False
        while lifeline.holds():
            step += 1
            state = truth.astype(float)
            sensors.send(step, state)
            stage.show(step * STEP, state)
            # PX4 is silent for its first few dozen steps; from then on it answers each one.
            while not (answers := [m for m in link.receive() if m.get_type() == "HIL_ACTUATOR_CONTROLS"]) and answering:
                _await(link.socket, require_running, "answer the simulator", PATIENCE)
            if answers:
                motors[0], answering = np.clip(np.nan_to_num(answers[-1].controls[:4]), 0, 1), True
            fleet.drive(motors, STEP)
            pace.wait()


def _await(connection: socket.socket, require_running: Callable[[], None], what: str, seconds: float) -> None:
    for _ in range(round(seconds / 0.1)):
        if select.select([connection], [], [], 0.1)[0]:
            return
        require_running()
    raise FlightError(f"PX4 did not {what} within {seconds:g} s")
