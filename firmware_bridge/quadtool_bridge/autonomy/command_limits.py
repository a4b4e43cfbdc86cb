"""The limits on every command. PX4 has none of its own, and flies the last one for 0.3 s after we fall silent."""

import math

from pydantic import Field

from quadtool_bridge.autonomy.controller import TILT_RATE, YAW_RATE
from quadtool_bridge.autonomy.lanes import Array, load4, write
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import (
    GRAVITY,
    ONE,
    TINY,
    ZERO,
    F,
    G,
    Quat,
    Real,
    Vec,
    add_scaled,
    clip,
    clip_norm,
    most,
    scale,
    sub,
    to_body,
)
from quadtool_bridge.jit import inline, kernel
from quadtool_bridge.schema import Schema

ORPHAN_TIME = F(0.3)  # s
SURVIVABLE_TILT = F(math.radians(55))  # that a command may lead to in that time
SURVIVABLE_SINK, DEEPEST_DROP = F(2.2), F(0.45 * GRAVITY)  # m/s that it may lead to, and m/s² on the way there
RATE_LOOP_TIME = F(0.2)  # s that it takes to stop tilting
MANOEUVRE_SHARE = 0.7  # of what the tilt limit allows; the rest is for drag and wind


class Limits(Schema):
    """The user's own. The defaults leave the bundle's envelope whole."""

    speed: float = Field(default=20.0, ge=0.5, le=20)  # m/s
    tilt: float = Field(default=50.0, ge=10, le=50)  # degrees

    def within(self, envelope: Envelope) -> Envelope:
        return gentler(envelope, self.speed, acceleration_at(self.tilt))


def acceleration_at(tilt: float) -> float:
    """What a manoeuvre may use, under a limit of so many degrees."""
    return MANOEUVRE_SHARE * GRAVITY * math.tan(math.radians(min(tilt, 89)))


def gentler(envelope: Envelope, speed: float, acceleration: float) -> Envelope:
    """It takes no longer to stop in the result, since the shield looks only so far ahead."""
    acceleration = min(envelope.acceleration, acceleration)
    speed = min(speed, envelope.speed * acceleration / envelope.acceleration)
    return Envelope(radius=envelope.radius, speed=speed, acceleration=acceleration)


@inline
def _tilt_of(attitude: Quat) -> Vec:
    """As a rotation about the body's own axes."""
    x, y, z = to_body(attitude, (ZERO, ZERO, ONE))
    sine = math.hypot(x, y)
    return scale((y, -x, ZERO), math.atan2(sine, z) / (sine + TINY))


@inline
def _short_of(limit: Real, tilt: Vec, rates: Vec, seconds: Real) -> Vec:
    return scale(sub(clip_norm(add_scaled(tilt, rates, seconds), limit), tilt), ONE / seconds)


@kernel
def limit_command(
    states: Array, memories: Array, commands: Array, max_tilt: Real, max_thrust: Real, curve: Real, out: Array
) -> None:
    """Write the first vehicle's body rates and throttle. What is not finite stays so."""
    state, command = states[0], commands[0]
    tilt, rates = _tilt_of(load4(state.attitude, 0)), (command.rates[0, 0], command.rates[1, 0], ZERO)
    rates = _short_of(SURVIVABLE_TILT, tilt, _short_of(max_tilt, tilt, rates, RATE_LOOP_TIME), ORPHAN_TIME)
    write(out, 0, clip_norm(rates, TILT_RATE))
    out[2] = clip(command.rates[2, 0], -YAW_RATE, YAW_RATE)
    drop = clip((SURVIVABLE_SINK - state.velocity[2, 0]) / ORPHAN_TIME, ZERO, DEEPEST_DROP)
    out[3] = throttle_for(most((G - drop) / memories[0].thrust_gain[0], command.thrust[0]), max_thrust, curve)
