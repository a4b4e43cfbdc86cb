"""Our simulator as PX4's physics: sensors out, motor commands in, one step at a time."""

import math
import select
import socket
import time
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
from quadtool_sim.autopilot.px4_process import EXTERNAL_PHYSICS, WITHOUT_GPS, parameters_for, running_px4
from quadtool_sim.autopilot.stage import Pace, Stage
from quadtool_sim.vehicle.estimator import POSITION_NOISE, VELOCITY_NOISE
from quadtool_sim.vehicle.fleet import Fleet, rotation_of

STEP_MICROSECONDS = 4000
STEP = STEP_MICROSECONDS / 1e6
IMU, MAGNETOMETER_AND_BAROMETER = 0x3F, 0x1BC0  # HIL_SENSOR.fields_updated
# Accelerometer in m/s², gyro in rad/s, magnetometer in gauss, barometer in hPa.
# PX4 takes a quiet sensor for a stuck one.
NOISE = np.repeat([0.05, 0.003, 0.002, 0.01], [3, 3, 3, 1])
MAX_ACCELERATION = 80.0  # m/s²; a touchdown is spread over some steps, as legs do, or PX4's accelerometer would clip
START_TIMEOUT, ANSWER_TIMEOUT = 20.0, 0.25  # s


class Sensors:
    """An IMU at 250 Hz, a magnetometer and a barometer at 50 Hz, and a receiver as good as RTK GPS at 10 Hz."""

    def __init__(self, mav: Any, seed: int) -> None:
        self._mav, self._rng, self._velocity = mav, np.random.default_rng(seed), np.zeros(3)

    def send(self, step: int, state: Array, has_gps: bool) -> None:
        stamp, position, velocity = step * STEP_MICROSECONDS, state[:3], state[3:6]
        if step % 25 == 0:
            if has_gps:
                self._send_gps(stamp, *self._rng.normal([position, velocity], [[POSITION_NOISE], [VELOCITY_NOISE]]))
            send_truth(self._mav, stamp, state)
        acceleration = np.clip((velocity - self._velocity) / STEP, -MAX_ACCELERATION, MAX_ACCELERATION)
        force, self._velocity = acceleration - (0, 0, GRAVITY), self._velocity + STEP * acceleration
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
    parameters = parameters_for(airframe, fleet.hover_throttle) | (WITHOUT_GPS if stage.odometry else {})
    with running_px4(executable, EXTERNAL_PHYSICS, parameters) as require_running:
        _await_connection(server, require_running)
        link = Transport(server.accept()[0], system=1, component=51)
        sensors, pace = Sensors(link.mav, seed), Pace(STEP)
        step, answering = 0, False
        while lifeline.holds():
            step += 1
            state = truth.astype(float)
            sensors.send(step, state, not stage.gps_lost.value)
            stage.show(step * STEP, state)
            # PX4 answers each step, except while it starts and in a mode that runs no rate loop. Then we run free.
            answer = _answer(link, ANSWER_TIMEOUT * answering, require_running)
            if answering := answer is not None:
                motors[0] = np.clip(np.nan_to_num(answer.controls[:4]), 0, 1)
            fleet.drive(motors, STEP)
            pace.wait()


def _answer(link: Transport, seconds: float, require_running: Callable[[], None]) -> Any:
    """The newest motor commands, or None if none come in time."""
    deadline = time.monotonic() + seconds
    while not (answers := [m for m in link.receive() if m.get_type() == "HIL_ACTUATOR_CONTROLS"]):
        if not select.select([link.socket], [], [], max(deadline - time.monotonic(), 0))[0]:
            require_running()
            return None
    return answers[-1]


def _await_connection(server: socket.socket, require_running: Callable[[], None]) -> None:
    for _ in range(round(START_TIMEOUT / 0.1)):
        if select.select([server], [], [], 0.1)[0]:
            return
        require_running()
    raise FlightError(f"PX4 did not connect to the simulator within {START_TIMEOUT:g} s")
