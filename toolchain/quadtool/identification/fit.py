"""Least squares on two thirds of a flight, how sure it is, and how well it foretells the other third."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares

from quadtool.identification.flight import CHANNELS, SAMPLE_HZ, Flight
from quadtool.identification.replay import Candidate, replay
from quadtool.identification.unknowns import AXES, UNKNOWNS, Family, Values
from quadtool_bridge.autonomy.lanes import Array

PIECE = 2.0  # s that are fitted, or held out, together
ATTITUDE_GAINS = 6.5, 6.5, 2.8  # PX4's defaults
LEAST_NOISE = np.repeat([0.01, 0.03], 3)  # rad/s and m/s²; no model is better than this
OUTLIER = 3.0  # times the noise, beyond which an error counts ever less
NUDGE = 0.01  # of an unknown's spread, for derivatives
GROUPS = 20  # spells of the flight whose errors are taken to be independent
SMOOTHING = 0.03  # s; keeps most vibration out of a score

Measure = Callable[[Sequence[Candidate]], Array]  # gives some figures of each candidate, along the last axis


def held_out(flight: Flight) -> Array:
    """Every third piece, dealt out so that each kind of manoeuvre is both fitted and held out."""
    piece, liveliness = flight.liveliness(PIECE)
    order = np.lexsort((-liveliness.max(axis=1), liveliness.argmax(axis=1)))
    kinds = liveliness.argmax(axis=1)[order]
    rank = np.arange(len(order)) - np.searchsorted(kinds, kinds)
    return np.isin(piece, order[rank % 3 == 1])


def derivatives(measure: Measure, family: Family, values: Values, names: Sequence[str]) -> Array:
    """With respect to each of `names`, along the last axis. One replay gives them all."""
    nudges = np.array([NUDGE * UNKNOWNS[name].spread for name in names])
    nudged = [
        family.candidate(values | {name: values[name] + sign * nudge})
        for sign in (1, -1)
        for name, nudge in zip(names, nudges, strict=True)
    ]
    above, below = np.split(measure(nudged), 2, axis=-1)
    return (above - below) / (2 * nudges)


@dataclass(frozen=True)
class Problem:
    flight: Flight
    family: Family
    assumed: Values
    fitted: Array  # which samples

    def solve(self, start: Values, free: Sequence[str]) -> Values:
        values = start
        for _ in range(2):  # the first round finds how noisy each channel is
            values = self._solve(values, free)
        return values

    def covariance(self, values: Values) -> Array:
        """Of all the unknowns: that under white noise, plus how they move as each spell of the flight is left out."""
        errors = self._errors(values)
        noise = _noise(errors)
        weights = _softened(errors / noise)[1]
        slopes = derivatives(self._readings, self.family, values, list(UNKNOWNS)) * (weights / noise)[..., None]
        errors = _softened(errors / noise)[0]
        count = min(GROUPS, int(len(errors) / (PIECE * SAMPLE_HZ)))
        groups = [part.reshape(-1, len(UNKNOWNS)) for part in np.array_split(slopes, count)]
        pulls = [group.T @ part.ravel() for group, part in zip(groups, np.array_split(errors, count), strict=True)]
        shares = np.array([group.T @ group for group in groups])
        information = shares.sum(axis=0) + np.diag([unknown.spread**-2 for unknown in UNKNOWNS.values()])
        shifts = np.linalg.solve(information - shares, (pulls - np.mean(pulls, axis=0))[..., None])[..., 0]
        return np.linalg.inv(information) + shifts.T @ shifts

    def _solve(self, start: Values, free: Sequence[str]) -> Values:
        noise = _noise(self._errors(start))
        low, high, spread = np.transpose([UNKNOWNS[name] for name in free])
        assumed, latest = np.array([self.assumed[name] for name in free]), {}

        def values_at(x: Array) -> Values:
            return start | dict(zip(free, x.tolist(), strict=True))

        def residuals(x: Array) -> Array:
            errors, latest["weights"] = _softened(self._errors(values_at(x)) / noise)
            return np.concatenate([errors.ravel(), (x - assumed) / spread])

        def jacobian(x: Array) -> Array:  # always called where `residuals` last was
            slopes = derivatives(self._readings, self.family, values_at(x), free)
            slopes *= (latest["weights"] / noise)[..., None]
            return np.vstack([slopes.reshape(-1, len(free)), np.diag(1 / spread)])

        first = np.clip([start[name] for name in free], low + NUDGE * spread, high - NUDGE * spread)
        found = least_squares(residuals, first, jacobian, (low, high), x_scale=spread, ftol=1e-4, max_nfev=30)
        return values_at(found.x)

    def _readings(self, candidates: Sequence[Candidate]) -> Array:
        logged = (self.flight.parameters.get(f"MC_{axis.upper()}_P", 0) for axis in AXES)
        gains = [gain if 0 < gain < 20 else default for gain, default in zip(logged, ATTITUDE_GAINS, strict=True)]
        return replay(candidates, self.flight.steps, gains)[self.fitted]

    def _errors(self, values: Values) -> Array:
        return self._readings([self.family.candidate(values)])[..., 0] - self.flight.measured[self.fitted]


def _noise(errors: Array) -> Array:
    return np.maximum(np.quantile(abs(errors), 0.95, axis=0) / 2, LEAST_NOISE)


def _softened(errors: Array) -> tuple[Array, Array]:
    """Errors whose squares grow only linearly past `OUTLIER`, so that a knock does not decide a fit; their slopes."""
    root = np.sqrt(1 + (errors / OUTLIER) ** 2)
    shrink = np.sqrt(2 / (1 + root))
    return errors * shrink, 1 / (root * shrink)


def smoothed(samples: Array) -> Array:
    return gaussian_filter1d(samples, SMOOTHING * SAMPLE_HZ, axis=0)


def scores(flight: Flight, predicted: Array, judged: Array) -> dict[str, dict[str, float]]:
    """For each channel, over some samples: the share of its variance that is explained, and the RMS error."""
    measured, errors = smoothed(flight.measured)[judged], smoothed(predicted - flight.measured)[judged]
    squares = np.mean(errors**2, axis=0)
    explained = 1 - squares / np.maximum(measured.var(axis=0), 1e-9)
    return {
        channel: {"explained": round(max(float(share), 0.0), 3), "rms_error": round(float(np.sqrt(square)), 4)}
        for channel, share, square in zip(CHANNELS, explained, squares, strict=True)
    }
