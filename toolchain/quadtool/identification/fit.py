"""Least squares on two thirds of a flight, how sure it is, and how well it foretells the other third."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import lsq_linear

from quadtool.identification.flight import CHANNELS, SAMPLE_HZ, Flight
from quadtool.identification.replay import Candidate, replay
from quadtool.identification.unknowns import AXES, UNKNOWNS, Family, Values
from quadtool_bridge.autonomy.lanes import Array

PIECE = 2.0  # s that are fitted, or held out, together
ATTITUDE_GAINS = 6.5, 6.5, 2.8  # PX4's defaults
LEAST_NOISE = np.repeat([0.01, 0.03], 3)  # rad/s and m/s²; no model is better than this
OUTLIER = 3.0  # times the noise, beyond which an error counts ever less
NUDGE = 0.01  # of an unknown's spread, for derivatives
LENGTHS = 0, 1, 0.5, 0.25, 0.1, 0.03  # shares of a step that are tried
MAX_STEPS, CONVERGED = 25, 1e-4
GROUPS = 20  # spells of the flight whose errors are taken to be independent
SMOOTHING = 0.03, 0.03, 0.03, 0.12, 0.12, 0.03  # s; keeps vibration out of a score. Drag is slow, and weak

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

    def solve(self, values: Values, free: Sequence[str]) -> Values:
        """Gauss-Newton within the unknowns' bounds, with each step tried at several lengths in one replay."""
        low, high, spread = np.transpose([UNKNOWNS[name] for name in free])
        assumed, x = np.array([(self.assumed[name], values[name]) for name in free]).T
        for _ in range(MAX_STEPS):
            noise, errors, slopes = self._linearised(values, free)
            root = np.linalg.cholesky(slopes.T @ slopes + np.diag(spread**-2))
            pull = slopes.T @ errors + (x - assumed) / spread**2
            room = np.maximum(low - x, -spread), np.minimum(high - x, spread)
            trials = x + np.outer(LENGTHS, lsq_linear(root.T, np.linalg.solve(root, -pull), room, "bvls").x)
            choices = [values | dict(zip(free, trial, strict=True)) for trial in trials.clip(low, high).tolist()]
            costs = np.sum(_softened(self._errors(choices) / noise[:, None])[0] ** 2, axis=(0, 1))
            costs += np.sum(((trials - assumed) / spread) ** 2, axis=1)
            best = int(np.nanargmin(costs))
            x, values = trials[best].clip(low, high), choices[best]
            if costs[best] > (1 - CONVERGED) * costs[0]:
                break
        return values

    def covariance(self, values: Values, free: Sequence[str]) -> Array:
        """That under white noise, plus that of the answers when each spell of the flight in turn is left out."""
        _, errors, slopes = self._linearised(values, free)
        count = min(GROUPS, int(self.fitted.sum() / (PIECE * SAMPLE_HZ)))
        groups = list(zip(np.array_split(slopes, count), np.array_split(errors, count), strict=True))
        shares, pulls = np.array([a.T @ a for a, _ in groups]), np.array([a.T @ b for a, b in groups])
        information = shares.sum(axis=0) + np.diag([UNKNOWNS[name].spread ** -2 for name in free])
        # At a bound the pulls do not cancel. What is left of them is shared out as the information is.
        pulls -= shares @ np.linalg.solve(information, pulls.sum(axis=0))
        shifts = np.linalg.solve(information - shares, pulls[..., None])[..., 0]
        return np.linalg.inv(information) + shifts.T @ shifts

    def _linearised(self, values: Values, free: Sequence[str]) -> tuple[Array, Array, Array]:
        """Each channel's noise; and in units of that, all the errors and their derivatives."""
        errors = self._errors([values])[..., 0]
        noise = np.maximum(np.quantile(abs(errors), 0.95, axis=0) / 2, LEAST_NOISE)
        errors, weights = _softened(errors / noise)
        slopes = derivatives(self._readings, self.family, values, free) * (weights / noise)[..., None]
        return noise, errors.ravel(), slopes.reshape(-1, len(free))

    def _readings(self, candidates: Sequence[Candidate]) -> Array:
        logged = (self.flight.parameters.get(f"MC_{axis.upper()}_P", 0) for axis in AXES)
        gains = [gain if 0 < gain < 20 else default for gain, default in zip(logged, ATTITUDE_GAINS, strict=True)]
        return replay(candidates, self.flight.steps, gains)[self.fitted]

    def _errors(self, choices: Sequence[Values]) -> Array:
        readings = self._readings([self.family.candidate(values) for values in choices])
        return readings - self.flight.measured[self.fitted, :, None]


def _softened(errors: Array) -> tuple[Array, Array]:
    """Errors whose squares grow only linearly past `OUTLIER`, so that a knock does not decide a fit; their slopes."""
    root = np.sqrt(1 + (errors / OUTLIER) ** 2)
    shrink = np.sqrt(2 / (1 + root))
    return errors * shrink, 1 / (root * shrink)


def smoothed(samples: Array) -> Array:
    return np.column_stack([gaussian_filter1d(samples[:, k], span * SAMPLE_HZ) for k, span in enumerate(SMOOTHING)])


def scores(flight: Flight, predicted: Array, judged: Array) -> dict[str, dict[str, float]]:
    """For each channel, over some samples: the share of its variance that is explained, and the RMS error."""
    measured, errors = smoothed(flight.measured)[judged], smoothed(predicted - flight.measured)[judged]
    squares = np.mean(errors**2, axis=0)
    explained = 1 - squares / np.maximum(measured.var(axis=0), 1e-9)
    return {
        channel: {"explained": round(max(float(share), 0.0), 3), "rms_error": round(float(np.sqrt(square)), 4)}
        for channel, share, square in zip(CHANNELS, explained, squares, strict=True)
    }
