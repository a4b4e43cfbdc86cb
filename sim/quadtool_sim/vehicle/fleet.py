"""Many vehicles stepped together: command delay, rate loop, rigid body and estimate."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.lanes import (
    CONTROL_HZ,
    LANES,
    STATE,
    Array,
    Block,
    block_type,
    blocks,
    columns,
    lanes_in,
    load,
    put,
    store,
    store4,
)
from quadtool_bridge.autonomy.throttle import speed_for, throttle_for
from quadtool_bridge.autonomy.vectors import GRAVITY, ONE, F, Real, add_scaled, least, scale, to_body
from quadtool_bridge.jit import VECTOR, inline, kernel
from quadtool_bridge.registers import Floats, chosen, deposit, fetch, filled
from quadtool_sim.airframe import MAX_DELAY, Airframe
from quadtool_sim.cores import spread
from quadtool_sim.noise import gaussian3, scrambled
from quadtool_sim.vehicle.body import BODY, advance
from quadtool_sim.vehicle.conditions import Conditions, standard
from quadtool_sim.vehicle.estimator import DRAWS, LATENCY, RATE, measure
from quadtool_sim.vehicle.rate_loop import RATE_LOOP, set_throttles

STEPS_PER_TICK = 2
PHYSICS_HZ = CONTROL_HZ * STEPS_PER_TICK
DT = F(1 / PHYSICS_HZ)
STEPS_PER_SAMPLE = PHYSICS_HZ // RATE
LATENCY_STEPS = math.ceil(LATENCY * PHYSICS_HZ)
QUEUED_TICKS = round(MAX_DELAY * CONTROL_HZ) + 1
SLACK = F(1e-3)  # physics steps, so that rounding keeps no setpoint waiting
THREAD_WORK = 64  # ticks of a block that are worth waking a thread for
GOLDEN = 0x9E3779B9  # sets neighbouring seeds far apart, since each block takes the next stream
GUST_TIME = 2.0  # s over which gusts are correlated
GUST_KEPT = F(math.exp(-1 / RATE / GUST_TIME))
GUST_FRESH = F(math.sqrt(1 - GUST_KEPT**2))

SURROUNDINGS = block_type(
    delay=1,  # physics steps
    gust=1,  # m/s RMS
    noise=1,
    tilt_error=3,  # rad, FRD
    queue=4 * QUEUED_TICKS,  # a ring of setpoints, one for each tick
)
# One record, so that the compiler can see that no two fields overlap.
VEHICLES = np.dtype(
    [
        ("truth", STATE),
        ("body", BODY),
        ("loop", RATE_LOOP),
        ("surroundings", SURROUNDINGS),
        ("even_sample", STATE),
        ("odd_sample", STATE),
        ("estimate", STATE),
    ]
)
Clock = tuple[int, int, int]  # the tick, how many there are in a second, and the stream of noise


@inline
def _extremes(delays: Array, lanes: int) -> tuple[Any, Any]:
    shortest, longest = np.int32(PHYSICS_HZ), np.int32(0)
    for i in range(lanes):
        shortest, longest = min(shortest, np.int32(delays[i])), max(longest, np.int32(delays[i]))
    return shortest, longest


@inline
def _queued(queue: Array, tick: int, lane: int) -> Floats:
    at = 4 * LANES * (tick % QUEUED_TICKS) + lane
    return (
        fetch(queue, at, VECTOR),
        fetch(queue, at + LANES, VECTOR),
        fetch(queue, at + 2 * LANES, VECTOR),
        fetch(queue, at + 3 * LANES, VECTOR),
    )


@inline
def _take_delayed_setpoints(vehicles: Block, lanes: int, step: int, hz: int, delays: tuple[int, int]) -> None:
    """Each tick's setpoints in turn are offered to every lane, since picking a row for each would not vectorise."""
    queue, setpoint = vehicles.surroundings.queue, vehicles.loop.setpoint
    oldest, newest = (step - delays[1]) * hz // PHYSICS_HZ, (step - delays[0]) * hz // PHYSICS_HZ
    for i in range(0, lanes, VECTOR):
        delay = fetch(vehicles.surroundings.delay, i, VECTOR)
        roll, pitch, yaw, throttle = _queued(queue, oldest, i)
        age = F(step * hz - oldest * PHYSICS_HZ) / F(hz) + SLACK
        for tick in range(oldest + 1, newest + 1):
            age -= F(PHYSICS_HZ) / F(hz)
            limit, offered = filled(age, VECTOR), _queued(queue, tick, i)
            roll, pitch = chosen(delay, limit, offered[0], roll), chosen(delay, limit, offered[1], pitch)
            yaw, throttle = chosen(delay, limit, offered[2], yaw), chosen(delay, limit, offered[3], throttle)
        for k, floats in enumerate((roll, pitch, yaw, throttle)):
            deposit(setpoint, k * LANES + i, floats)


@inline
def _sample_of(vehicles: Block, step: int) -> Block:
    """Where the sample that follows a step is kept. Two are on their way at a time."""
    return vehicles.odd_sample if (step // STEPS_PER_SAMPLE) % 2 else vehicles.even_sample


@inline
def _sample(vehicles: Block, lanes: int, step: int, draw: int) -> None:
    around, body = vehicles.surroundings, vehicles.body
    measure(vehicles.truth, _sample_of(vehicles, step), lanes, around.noise, around.tilt_error, draw)
    for i in range(lanes):
        kept = scale(load(body.gust, i), GUST_KEPT)
        store(body.gust, i, add_scaled(kept, gaussian3(draw + DRAWS * LANES + i), GUST_FRESH * around.gust[i]))


@inline
def fly_tick(vehicles: Block, command: Block, lanes: int, thrust_curve: tuple[Real, Real], clock: Clock) -> None:
    """At a rate that does not divide that of the physics, a tick begins with the next physics step."""
    (max_thrust, curve), (tick, hz, stream) = thrust_curve, clock
    queued = vehicles.surroundings.queue[4 * (tick % QUEUED_TICKS) :]
    for i in range(lanes):
        store4(queued, i, (*load(command.rates, i), least(ONE, speed_for(command.thrust[i] / max_thrust, curve))))
    delays = _extremes(vehicles.surroundings.delay, lanes)
    for step in range(-(-tick * PHYSICS_HZ // hz), -(-(tick + 1) * PHYSICS_HZ // hz)):
        _take_delayed_setpoints(vehicles, lanes, step, hz, delays)
        set_throttles(vehicles.loop, vehicles.truth, vehicles.body.throttles, lanes, DT)
        advance(vehicles.body, vehicles.truth, lanes, DT)
        if (step + 1) % STEPS_PER_SAMPLE == 0:
            _sample(vehicles, lanes, step, scrambled(scrambled(stream) + step))
        if (step + 1 - LATENCY_STEPS) % STEPS_PER_SAMPLE == 0:
            vehicles.estimate = _sample_of(vehicles, step - LATENCY_STEPS)


@kernel
def _fly(
    first: int,
    stop: int,
    fleet: Array,
    commands: Array,
    count: int,
    thrust_curve: tuple[Real, Real],
    clock: Clock,
    ticks: int,
) -> None:
    tick, hz, stream = clock
    for b in range(first, stop):
        for now in range(tick, tick + ticks):
            fly_tick(fleet[b], commands[b], lanes_in(b, count), thrust_curve, (now, hz, stream + b))


@kernel
def drive(fleet: Array, count: int, dt: Real) -> None:
    """Step the bodies alone, at the throttles that they have."""
    for b in range(len(fleet)):
        advance(fleet[b].body, fleet[b].truth, lanes_in(b, count), dt)


@kernel
def rotation_of(q: Array) -> Array:
    """The matrix that takes FRD to NED."""
    attitude = q[0], q[1], q[2], q[3]
    north, east, down = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    return np.array((to_body(attitude, north), to_body(attitude, east), to_body(attitude, down)))


class Fleet:
    """`count` vehicles of one airframe. `truth` and `estimate` are `STATE` blocks that follow them."""

    def __init__(self, airframe: Airframe, count: int, seed: int = 0, hz: int = CONTROL_HZ) -> None:
        self.airframe, self.count, self.hz = airframe, count, hz
        self.vehicles = blocks(VEHICLES, count)
        self.ticks = np.zeros((), np.int64)
        self.reseed(seed)
        self._thrust_curve = F(airframe.max_thrust), F(airframe.rotors.curve)
        self.hover_throttle = float(throttle_for(F(GRAVITY), *self._thrust_curve))
        self.reset(np.arange(len(self.vehicles) * LANES), Conditions(), position=(0, 0, 0))

    @classmethod
    def parked(cls, airframe: Airframe, below: Array, seed: int) -> "Fleet":
        """One nominal vehicle with the standard estimate, on the ground under a point, with its rotors still."""
        fleet = cls(airframe, 1, seed)
        fleet.reset(np.arange(1), standard(np.random.default_rng(seed), 1), below * [1, 1, 0])
        fleet.vehicles["body"]["rotor_speeds"] = fleet.vehicles["surroundings"]["queue"] = 0
        return fleet

    @property
    def truth(self) -> Array:
        return self.vehicles["truth"]

    @property
    def estimate(self) -> Array:
        return self.vehicles["estimate"]

    def reseed(self, seed: int) -> None:
        """Begin another stream of noise and gusts, at tick 0."""
        self.ticks[...], self._stream = 0, seed * GOLDEN % 2**32

    def reset(
        self,
        which: Array,
        conditions: Conditions,
        position: ArrayLike,
        velocity: ArrayLike = 0.0,
        attitude: ArrayLike = (1.0, 0.0, 0.0, 0.0),
        rates: ArrayLike = 0.0,
    ) -> None:
        """Start some vehicles afresh, with their rotors at the nominal vehicle's hover."""
        put(columns(self.vehicles), 0.0, which)
        state = {"position": position, "velocity": velocity, "attitude": attitude, "rates": rates}
        parts = dict.fromkeys(("truth", "even_sample", "odd_sample", "estimate"), state)
        for part, fields in (parts | self._parts(conditions, rates)).items():
            for name, values in fields.items():
                put(self.vehicles[part][name], values, which)

    def tick(self, commands: Array, ticks: int = 1) -> None:
        """Send `COMMAND` blocks to the rate loops, and fly for some ticks."""
        arguments = self.vehicles, commands, self.count, self._thrust_curve, self.take_ticks(ticks), ticks
        spread(_fly, len(self.vehicles), -(-THREAD_WORK // ticks), *arguments)

    def take_ticks(self, ticks: int) -> Clock:
        """The clock at the start of so many ticks, which the caller is to fly."""
        now = self.ticks.item()
        self.ticks[()] = now + ticks
        return now, self.hz, self._stream

    def drive(self, motor_commands: ArrayLike, dt: float) -> None:
        """Step the bodies alone, for an autopilot that runs its own rate loop and estimator."""
        put(self.vehicles["body"]["throttles"], motor_commands)
        drive(self.vehicles, self.count, F(dt))

    def _parts(self, conditions: Conditions, rates: ArrayLike) -> dict[str, dict[str, ArrayLike]]:
        frame, c = self.airframe, conditions
        rotors, drag, battery, loop = frame.rotors, frame.drag, frame.battery, frame.rate_loop
        return {
            "body": {
                "mass": frame.mass * c.mass,
                "inertia": np.multiply(frame.inertia, c.inertia),
                "lever": frame.lever,
                "max_thrust": rotors.max_thrust * c.rotor_thrust,
                "torque_ratio": rotors.torque_ratio,
                "curve": rotors.curve,
                "lag_up": rotors.lag_up * c.motor_lag,
                "lag_down": rotors.lag_down * c.motor_lag,
                "rotor_momentum": rotors.momentum,
                "rotor_drag": drag.rotor * c.drag,
                "linear_drag": drag.linear * c.drag,
                "quadratic_drag": drag.quadratic * c.drag,
                "angular_drag": drag.angular,
                "battery_sag": battery.sag + c.battery_sag,
                "battery_fade": battery.fade,
                "endurance": battery.endurance,
                "wind": c.wind,
                "rotor_speeds": self.hover_throttle,
            },
            "loop": {
                "p": loop.p,
                "i": loop.i,
                "d": loop.d,
                "yaw_lag": 1 / (2 * np.pi * loop.yaw_cutoff),
                "rates": rates,
            },
            "surroundings": {
                "delay": np.rint(np.multiply(loop.delay if c.delay is None else c.delay, PHYSICS_HZ)),
                "gust": c.gust,
                "noise": c.noise,
                "tilt_error": c.tilt_error,
                "queue": np.tile([0, 0, 0, self.hover_throttle], QUEUED_TICKS),
            },
        }
