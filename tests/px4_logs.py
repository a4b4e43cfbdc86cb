"""Flights of the simulator, written as PX4 would log them."""

import math
import struct

import numpy as np
from pyulog import ULog

from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, blocks, only_lane
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import GRAVITY, F
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import Fleet, rotation_of

FIELDS = {
    "sensor_combined": "float[3] gyro_rad;float[3] accelerometer_m_s2",
    "vehicle_rates_setpoint": "float roll;float pitch;float yaw;float[3] thrust_body",
    "vehicle_attitude": "float[4] q",
    "vehicle_local_position": "float z;float vx;float vy;float vz;float v_xy_valid",
    "vehicle_land_detected": "float landed",
    "battery_status": "float voltage_v;float remaining",
}
PARAMETERS = {"MAV_TYPE": 2, "MC_YAW_TQ_CUTOFF": 2.0}
BOOTED = 10.0  # s before the log starts


def lively(t):
    """Roll, pitch, yaw rate and sink rate: a spell of each, and then fast passes."""
    flick, swing = (1 if t % 1.6 < 0.8 else -1), (1 if t % 6 < 3 else -1)
    spells = np.diag([0.3 * flick, 0.3 * flick, 1.2 * swing, 2.5 * flick]).tolist()
    return [*spells, (0.35 * swing, 0, 0, 0), (0, 0.35 * swing, 0, 0)][int(t / 10) % 6]


def still(_):
    return 0, 0, 0, 0


def fly(airframe, sticks=lively, seconds=60, wind=(0, 0, 0), turbulence=0.0, seed=0):
    """Each topic's rows, a time and then its fields. `turbulence` is an angular acceleration, RMS."""
    rng, fleet, command, tick = np.random.default_rng(seed), Fleet(airframe, 1), blocks(COMMAND, 1), 1 / CONTROL_HZ
    fleet.reset(np.arange(1), Conditions(delay=0.0, wind=wind), (0, 0, -200))
    state, body, sent = only_lane(fleet.truth), fleet.vehicles["body"], only_lane(command)
    battery, curve = airframe.battery, (F(airframe.max_thrust), F(airframe.rotors.curve))
    topics, heading, buffeting = {name: [] for name in FIELDS}, 0.0, np.zeros(3)
    for count in range(seconds * CONTROL_HZ):
        now, before, matrix = count * tick, state.copy(), rotation_of(state[6:10].astype(float))
        roll, pitch, turn, sink = sticks(now)
        heading += turn * tick
        off_course = math.remainder(heading - math.atan2(matrix[1, 0], matrix[0, 0]), math.tau)
        sent[:3] = (
            6.5 * (roll - math.asin(matrix[2, 1])),
            6.5 * (pitch + math.asin(matrix[2, 0])),
            2.8 * off_course + turn,
        )
        sent[3] = (GRAVITY + np.clip(3 * (state[5] - sink), -4, 4)) / matrix[2, 2]
        buffeting += (turbulence * math.sqrt(2 * 0.3 / tick) * rng.normal(0, (1, 1, 0.1)) - buffeting) * tick / 0.3
        state[10:13] += buffeting * tick
        fleet.tick(command)

        middle = (matrix + rotation_of(state[6:10].astype(float))) / 2
        force = middle.T @ ((state[3:6] - before[3:6]) / tick - (0, 0, GRAVITY))
        imu = rng.normal([*(before[10:13] + state[10:13]) / 2, *force], [0.02] * 3 + [0.3] * 3)
        topics["sensor_combined"].append([now + tick, *imu])
        topics["vehicle_rates_setpoint"].append([now + tick / 2, *sent[:3], 0, 0, -throttle_for(sent[3], *curve)])
        topics["vehicle_attitude"].append([now + tick, *state[6:10]])
        topics["vehicle_local_position"].append([now + tick, *state[2:6], 1])
        used, load = body["discharged"][0, 0], body["load"][0, 0]
        topics["battery_status"].append([now, 16.8 * (1 - battery.sag * load - battery.fade * used), 1 - used])
    topics["vehicle_land_detected"] = [[second, 0] for second in range(seconds)]
    every = {"vehicle_attitude": 3, "vehicle_local_position": 15, "battery_status": 30}
    return {name: np.array(rows, float)[:: every.get(name, 1)] for name, rows in topics.items()}


def message(kind, body):
    return struct.pack("<HB", len(body), ord(kind)) + body


def parameter(name, value):
    kind, code = ("int32_t", "<i") if isinstance(value, int) else ("float", "<f")
    key = f"{kind} {name}".encode()
    return message("P", bytes([len(key)]) + key + struct.pack(code, value))


def ulog(topics, parameters=(), changes=(), fields=FIELDS):
    """The bytes of a log. Each change is a time, a parameter's name and its new value."""
    head = [b"ULog\x01\x12\x35\x01", struct.pack("<Q", round(BOOTED * 1e6))]
    head += [message("F", f"{name}:uint64_t timestamp;{fields[name]};".encode()) for name in topics]
    head += [parameter(name, value) for name, value in (PARAMETERS | dict(parameters)).items()]
    data = [(time, parameter(name, value)) for time, name, value in changes]
    end = max(rows[-1, 0] for rows in topics.values())
    data += [(time, message("S", ULog.SYNC_BYTES)) for time in np.arange(0.5, end, 0.5)]
    for number, (name, rows) in enumerate(topics.items()):
        head.append(message("A", struct.pack("<BH", 0, number) + name.encode()))
        for time, values in zip(rows[:, 0].tolist(), rows[:, 1:].astype("<f4"), strict=True):
            data.append(
                (time, message("D", struct.pack("<HQ", number, round((BOOTED + time) * 1e6)) + values.tobytes()))
            )
    return b"".join(head + [part for _, part in sorted(data, key=lambda item: item[0])])
