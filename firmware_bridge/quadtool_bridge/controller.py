"""The learned controller as a library call, for users who bring their own loop."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.controller import ControlLaw
from quadtool_bridge.autonomy.lanes import STATE, TARGET, Array, blocks, only_lane
from quadtool_bridge.autonomy.vectors import nose_heading
from quadtool_bridge.bundle import Bundle, Precision
from quadtool_bridge.shipped import bundle_named

_NAMES = "position", "velocity", "attitude", "body_rates", "target", "target_velocity", "target_acceleration"
_SHAPES = [(3,), (3,), (4,), (3,), (3,), (3,), (3,)]
_LARGEST = 1e7  # beyond any flight, and far from overflowing float32 when squared


class Command(NamedTuple):
    body_rates: Array  # rad/s, FRD
    thrust: float  # m/s²; collective thrust over the airframe's nominal mass


class Controller:
    """Keeps its own history, so call `step` at 150 Hz, and `reset` before each new flight."""

    def __init__(self, bundle: Bundle) -> None:
        self._policy, self._law = bundle.policy("controller"), ControlLaw(bundle.manifest.control_model)
        self._state, self._target = blocks(STATE, 1), blocks(TARGET, 1)
        self._state_values, self._target_values, self._command = map(
            only_lane, (self._state, self._target, self._law.commands)
        )
        self._law.warm_up(self._policy)
        self.reset()

    @classmethod
    def load(cls, path: str | Path, precision: Precision = "fp32") -> "Controller":
        return cls(Bundle.load(bundle_named(Path(path)), precision))

    def reset(self) -> None:
        self._law.reset(np.arange(1))
        self._heading: float | None = None

    def step(
        self,
        position: ArrayLike,
        velocity: ArrayLike,
        attitude: ArrayLike,
        body_rates: ArrayLike,
        target: ArrayLike,
        target_velocity: ArrayLike = (0.0, 0.0, 0.0),
        target_acceleration: ArrayLike = (0.0, 0.0, 0.0),
        heading: float | None = None,
    ) -> Command:
        """NED world, FRD body, wxyz attitude, SI units. Without a `heading`, the last one given or seen first is held.

        Raises `ValueError`, and leaves the history alone, if an argument has the wrong shape or is not finite.
        """
        parts = [
            np.asarray(a)
            for a in (position, velocity, attitude, body_rates, target, target_velocity, target_acceleration)
        ]
        if [part.shape for part in parts] != _SHAPES:
            name, shape = next((n, s) for n, s, part in zip(_NAMES, _SHAPES, parts, strict=True) if part.shape != s)
            raise ValueError(f"{name} must be {shape[0]} numbers")
        values = np.concatenate([*parts, [heading or 0.0]], dtype=float)
        if not np.abs(values).max() < _LARGEST:
            name = next(
                (n for n, part in zip(_NAMES, parts, strict=True) if not np.abs(part).max() < _LARGEST), "heading"
            )
            raise ValueError(f"{name} is not finite, or is beyond {_LARGEST:g}")
        length = math.hypot(*values[6:10].tolist())
        if not 0.9 < length < 1.1:
            raise ValueError("attitude is not a unit quaternion")
        values[6:10] /= length
        if heading is not None or self._heading is None:
            self._heading = nose_heading(values[6:10]) if heading is None else heading
        values[-1] = self._heading
        # Relative to the target, so that float32 is as fine a kilometre from the origin as beside it.
        values[:3] -= values[13:16]
        self._state_values[:], self._target_values[3:] = values[:13], values[16:]
        self._law.step(self._policy, self._state, self._target)
        return Command(self._command[:3].astype(float), float(self._command[3]))
