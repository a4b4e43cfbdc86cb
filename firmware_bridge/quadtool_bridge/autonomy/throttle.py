"""From thrust over mass to PX4's 0..1 throttle."""

import math

from quadtool_bridge.autonomy.vectors import ONE, TINY, TWO, F, G, Real, least, most
from quadtool_bridge.jit import inline, kernel


@inline
def thrust_share(speed: Real, curve: Real) -> Real:
    """Share of full thrust at a share of full rotor speed. `curve` runs from 0 (linear) to 1 (quadratic)."""
    return speed * (ONE - curve + curve * speed)


@inline
def speed_for(share: Real, curve: Real) -> Real:
    """The inverse of `thrust_share`."""
    linear = ONE - curve
    return TWO * share / most(linear + math.sqrt(linear * linear + F(4) * curve * share), TINY)


@kernel
def throttle_for(thrust: Real, max_thrust: Real, curve: Real) -> Real:
    """The throttle that gives `thrust`, where full throttle gives `max_thrust`."""
    return least(ONE, speed_for(thrust / max_thrust, curve))  # in this order, NaN stays NaN


@kernel
def thrust_for(throttle: Real, max_thrust: Real, curve: Real) -> Real:
    return max_thrust * thrust_share(throttle, curve)


@kernel
def max_thrust_for(hover_throttle: Real, curve: Real) -> Real:
    """The thrust over mass, at full throttle, of a vehicle that hovers at `hover_throttle`."""
    return G / thrust_share(hover_throttle, curve)
