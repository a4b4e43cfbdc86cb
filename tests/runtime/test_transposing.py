"""The transposition that kernels share."""

from itertools import product

import numba
import numpy as np

from quadtool_bridge.transposing import transpose


def test_a_corner_of_any_shape_is_transposed_and_nothing_else_is_touched():
    call = numba.njit(lambda source, rows, columns, target: transpose(source, 13, rows, columns, target, 11))
    source = np.arange(11 * 13, dtype=np.float32).reshape(11, 13)
    for rows, columns in product(range(11), range(13)):
        target, expected = np.full((2, 13, 11), -1, np.float32)
        expected[:columns, :rows] = source[:rows, :columns].T
        call(source, rows, columns, target)
        assert (target == expected).all()
