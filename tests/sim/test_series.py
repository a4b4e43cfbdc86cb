"""The polynomials against the library."""

import numba
import numpy as np
import pytest

from quadtool_sim.series import exponential, logarithm, tanh


def applied(function, values):
    return numba.njit(lambda values: np.array([function(value) for value in values]))(values)


@pytest.mark.parametrize(
    "function, exact, values, tolerance",
    [
        (exponential, np.exp, np.linspace(-30, 30, 9999), {"rel": 3e-6, "abs": 0}),
        (logarithm, np.log, np.geomspace(1e-7, 1e6, 9999), {"rel": 3e-7, "abs": 2e-7}),
        (tanh, np.tanh, np.linspace(-100, 100, 99999), {"abs": 3e-7}),
    ],
)
def test_it_matches_the_library(function, exact, values, tolerance):
    values = values.astype(np.float32)
    assert applied(function, values) == pytest.approx(exact(values.astype(float)), **tolerance)
