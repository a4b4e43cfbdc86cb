"""The part of a log that was flown, with all its signals on the simulator's clock."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from quadtool.identification.ulog import ATTITUDE, BATTERY, IMU, LANDED, POSITION, SETPOINTS, Log, Series
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_bridge.errors import InputError
from quadtool_sim.vehicle.fleet import PHYSICS_HZ

# What a replay is given at each step of the physics.
STEP = np.dtype(
    [
        ("setpoint", np.float32, 4),  # body rates in rad/s, then throttle
        ("rates", np.float32, 3),  # rad/s, as measured
        ("velocity", np.float32, 3),  # m/s, NED
        ("attitude", np.float32, 4),  # wxyz, FRD to NED
        ("discharged", np.float32),  # 0 full, 1 empty
    ]
)
CHANNELS = "roll", "pitch", "yaw", "forward", "right", "down"  # body rates, then specific force
SAMPLE_HZ = 50  # a fit compares means over this period
STEPS_PER_SAMPLE = PHYSICS_HZ // SAMPLE_HZ

QUADROTOR = 2  # MAV_TYPE
TUNING = "MC_ROLL", "MC_PITCH", "MC_YAW", "THR_MDL_FAC", "MC_BAT_SCALE_EN"
CLEAR_OF_GROUND = 0.3  # m
SETTLING = 0.5  # s after a gap in which a replay is not compared
MIN_SECONDS, MAX_SECONDS, PIECE = 10, 300, 10  # s; of a longer flight the liveliest pieces are taken
LIVELY = np.array([1, 1, 1, 0.1, 3, 3, 3])  # a large change in the setpoint and in the velocity


@dataclass(frozen=True)
class Flight:
    steps: Array  # `STEP`, `STEPS_PER_SAMPLE` for each sample
    times: Array  # s since PX4 booted, of each sample
    measured: Array  # `CHANNELS` at each sample
    voltage: Array  # at each sample; zero if the log has none
    parameters: dict[str, float]
    setpoint_hz: float

    def sampled(self, field: str) -> Array:
        return _means(self.steps[field])

    @property
    def settled(self) -> Array:
        """Which samples are not just after a gap."""
        after_gap = np.diff(self.times, prepend=-np.inf) > 1.5 / SAMPLE_HZ
        return self.times - np.maximum.accumulate(np.where(after_gap, self.times, -np.inf)) >= SETTLING

    def liveliness(self, seconds: float) -> tuple[Array, Array]:
        """The number of each sample's piece of the flight, and how much each signal of `LIVELY` varies in each."""
        piece = np.arange(len(self.times)) // round(seconds * SAMPLE_HZ)
        signals = np.hstack([self.sampled("setpoint"), self.sampled("velocity")]) / LIVELY
        return piece, np.array([part.std(axis=0) for part in np.split(signals, np.flatnonzero(np.diff(piece)) + 1)])

    def only(self, kept: Array) -> "Flight":
        samples = self.times[kept], self.measured[kept], self.voltage[kept]
        return Flight(self.steps[kept.repeat(STEPS_PER_SAMPLE)], *samples, self.parameters, self.setpoint_hz)


def flight_of(log: Log) -> Flight:
    _require_quadrotor(log)
    log.series(LANDED, "landed")
    if not log.flights:
        raise InputError(f"{log.path}: the vehicle never leaves the ground, so there is nothing to identify")
    spans, parameters = _under_one_tuning(log, [_clear_of_ground(log, *flight) for flight in log.flights])
    starts = np.concatenate([np.arange(start, end, 1 / SAMPLE_HZ) for start, end in spans])
    flight = _resampled(log, starts, parameters)
    if (seconds := flight.settled.sum() / SAMPLE_HZ) < MIN_SECONDS:
        raise InputError(
            f"{log.path}: only {seconds:.1f} s of the log is unbroken flight, {CLEAR_OF_GROUND} m or more above the "
            f"ground and with one set of gains; a fit needs {MIN_SECONDS} s"
        )
    piece, liveliness = flight.liveliness(PIECE)
    return flight.only(np.isin(piece, np.argsort(-liveliness.sum(axis=1))[: MAX_SECONDS // PIECE]))


def _require_quadrotor(log: Log) -> None:
    for name, wanted in ("MAV_TYPE", QUADROTOR), ("CA_ROTOR_COUNT", 4):
        if (found := log.ulog.initial_parameters.get(name, wanted)) not in (wanted, 0):
            raise InputError(f"{log.path}: {name} is {found!r}, and quadtool flies only quadrotors")


def _clear_of_ground(log: Log, start: float, end: float) -> tuple[float, float]:
    """PX4 says that it flies from when the motors spool up until seconds after it has touched down."""
    times, depths = log.series(POSITION, "z", limit=1e5)
    depths, times = depths[(during := (times >= start) & (times <= end)), 0], times[during]
    if not len(times):
        return start, start
    states = log.series(LANDED, "landed").times
    risen = times[depths < depths[0] - CLEAR_OF_GROUND] if start > states[0] else times
    aloft = times[depths < depths[-1] - CLEAR_OF_GROUND] if end <= states[-1] else times
    return (risen[0], aloft[-1]) if len(risen) and len(aloft) else (start, start)


def _under_one_tuning(log: Log, flights: list[tuple[float, float]]) -> tuple[Array, dict[str, float]]:
    """The parts of the flights under the gains that flew longest, and the parameters of that time."""

    def numbers(items: dict) -> dict[str, float]:
        return {name: float(value) for name, value in items.items() if isinstance(value, int | float)}

    times, tunings = [-np.inf], [numbers(log.ulog.initial_parameters)]
    for stamp, name, value in log.ulog.changed_parameters:
        if name.startswith(TUNING) and value != tunings[-1].get(name):
            times.append(stamp / 1e6)
            tunings.append(tunings[-1] | numbers({name: value}))
    parts = [np.clip(flights, *period) for period in pairwise([*times, np.inf])]
    longest = int(np.argmax([np.diff(part).clip(0).sum() for part in parts]))
    return parts[longest], tunings[longest]


def _resampled(log: Log, starts: Array, parameters: dict[str, float]) -> Flight:
    """The samples that begin at `starts`, but for those in a gap of some topic."""
    throttle = "thrust" if log.has(SETPOINTS, "thrust") else "thrust_body[2]"  # the first is from before v1.9
    setpoints = log.series(SETPOINTS, "roll", "pitch", "yaw", throttle, limit=40)
    sensors = (f"{sensor}[{axis}]" for sensor in ("gyro_rad", "accelerometer_m_s2") for axis in range(3))
    imu = log.series(IMU, *sensors, limit=160)
    attitudes, velocities = _attitudes(log), _velocities(log)
    for series in setpoints, imu, attitudes, velocities:
        starts = starts[_covered(series, starts)]
    if not len(starts):
        return Flight(np.zeros(0, STEP), starts, np.zeros((0, len(CHANNELS))), starts, parameters, 0.0)

    middles = (starts[:, None] + (np.arange(STEPS_PER_SAMPLE) + 0.5) / PHYSICS_HZ).ravel()
    ends = middles + 0.5 / PHYSICS_HZ
    readings = _at(imu, ends + imu.interval / 2)  # each is the mean since the last
    attitude, battery = _at(attitudes, ends), _battery(log)
    steps = np.zeros(len(ends), STEP)
    steps["setpoint"], steps["rates"] = _at(setpoints, middles), readings[:, :3]
    steps["setpoint"][:, 3] = abs(steps["setpoint"][:, 3]).clip(max=1)
    steps["attitude"] = attitude / np.linalg.norm(attitude, axis=1, keepdims=True)
    steps["velocity"], steps["discharged"] = _at(velocities, ends), 1 - _at(battery, ends)[:, 1].clip(0, 1)
    measured = _means(readings)
    measured[:, 5] -= _accelerometer_bias(measured[:, 3:], _means(attitude), velocities, starts)
    return Flight(steps, starts, measured, _at(battery, starts)[:, 0], parameters, 1 / setpoints.interval)


def _attitudes(log: Log) -> Series:
    times, quaternions = log.series(ATTITUDE, *(f"q[{k}]" for k in range(4)), limit=1.1)
    times, quaternions = times[unit := abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.01], quaternions[unit]
    flipped = np.cumsum((quaternions * np.roll(quaternions, 1, axis=0)).sum(axis=1) < 0) % 2
    return Series(times, quaternions * (1 - 2 * flipped[:, None]))


def _velocities(log: Log) -> Series:
    """A flight with no position fix counts as one that only climbs and sinks."""
    times, values = log.series(POSITION, "vx", "vy", "vz", "v_xy_valid", limit=100)
    valid = values[:, 3] != 0
    if 2 * valid.sum() > len(valid):
        return Series(times[valid], values[valid, :3])
    return Series(times, values[:, :3] * (0, 0, 1))


def _battery(log: Log) -> Series:
    fields = "voltage_v", "remaining"
    if log.has(BATTERY, *fields) and len((series := log.series(BATTERY, *fields, limit=200)).times):
        return series
    return Series(np.zeros(1), np.array([[0.0, 1.0]]))


def _accelerometer_bias(force: Array, attitude: Array, velocities: Series, starts: Array) -> float:
    """Along the thrust, where it would pass for an error in the hover thrust."""
    acceleration = (_at(velocities, starts + 1 / SAMPLE_HZ) - _at(velocities, starts)) * SAMPLE_HZ
    down = Rotation.from_quat(np.roll(attitude, -1, axis=1)).as_matrix()[:, 2]
    return float(np.mean((down * force).sum(axis=1) + GRAVITY - acceleration[:, 2]) / max(down[:, 2].mean(), 0.5))


def _covered(series: Series, times: Array) -> Array:
    gaps = np.diff(series.times, prepend=-np.inf, append=np.inf) if len(series.times) else np.array([np.inf])
    return gaps[np.searchsorted(series.times, times)] < min(max(3.5 * series.interval, 0.06), 1.0)


def _at(series: Series, times: Array) -> Array:
    return np.column_stack([np.interp(times, series.times, column) for column in series.values.T])


def _means(steps: Array) -> Array:
    return steps.reshape(-1, STEPS_PER_SAMPLE, *steps.shape[1:]).mean(axis=1, dtype=float)
