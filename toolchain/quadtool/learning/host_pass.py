"""A pass on the CPU. Each tile of a batch goes through the whole network while it is in the nearest cache."""

from itertools import accumulate, pairwise

import numpy as np

from quadtool.learning.network import Network, Pass
from quadtool.learning.products import TILE, Matrix, U, correlate, multiply, row_total
from quadtool.learning.short_products import Room, correlate_rounded, is_wide, multiply_rounded, rooms_for, round_matrix
from quadtool_bridge.autonomy.lanes import CACHE_LINE, Array, Block, aligned_zeros
from quadtool_bridge.autonomy.vectors import ONE, ZERO, F
from quadtool_bridge.jit import Bound, inline, lean_kernel
from quadtool_bridge.registers import chosen, deposit, fetch, filled, times
from quadtool_bridge.transposing import transpose
from quadtool_sim.cores import spread
from quadtool_sim.series import exponential

SATURATION = F(30)  # of the logistic function; farther out its products would be denormal, and slow
THREAD_WORK = 5_000_000  # multiplications that are worth waking a thread for
TWO_ROWS = 2 * TILE
VALUES, SLOPES, ERRORS = range(3)  # the parts of a pass's memory
LAYER = np.dtype([(name, np.int64) for name in ("inputs", "outputs", "weights", "biases", "source", "target", "wide")])


@inline
def _to_tile(columns: Array, tile: int, tiles: Array, at: int) -> None:
    rows, width = columns.shape
    for row in range(rows):
        if (tile + 1) * TILE <= width:
            deposit(tiles, at + row * TILE, fetch(columns, row * width + tile * TILE, TILE))
        else:
            for k in range(TILE):
                tiles[at + row * TILE + k] = columns[row, tile * TILE + k] if tile * TILE + k < width else ZERO


@inline
def _from_tile(columns: Array, tile: int, tiles: Array, at: int) -> None:
    for row in range(len(columns)):
        for k in range(min(TILE, columns.shape[1] - tile * TILE)):
            columns[row, U(tile * TILE + k)] = tiles[U(at + row * TILE + k)]


@inline
def _activate(values: Array, slopes: Array) -> None:
    """Two short loops are quicker than one long one, which leaves the processor waiting on its own results."""
    low, high = filled(-SATURATION, TWO_ROWS), filled(SATURATION, TWO_ROWS)
    for k in range(0, len(values), TWO_ROWS):  # this may reach the next layer's first row, which is written later
        powers = times(fetch(values, k, TWO_ROWS), filled(-ONE, TWO_ROWS))
        powers = chosen(powers, low, low, powers)
        deposit(slopes, k, exponential(chosen(high, powers, high, powers)))
    for k in range(len(values)):
        x, share = values[k], ONE / (ONE + slopes[k])
        values[k], slopes[k] = x * share, share + x * share * (ONE - share)


@inline
def _room(rooms: Room, member: int, number: int) -> Room:
    return rooms[0][member, number], rooms[1][member, number]


@inline
def _matrix(layer: Block, member: int) -> Matrix:
    return layer.weights + member * layer.outputs * layer.inputs, layer.outputs, layer.inputs


@lean_kernel
def _forward(
    parameters: Array,
    layers: Array,
    rooms: Room | None,
    memory: Array,
    tiles: Array,
    inputs: Array,
    output: Array,
    first: int,
    stop: int,
) -> None:
    """For some members. `tiles` is `memory` made flat. If a member has room for one tile, they all use it in turn."""
    _, _, kept, size = memory.shape
    for member in range(first, stop):
        for number in range(len(layers)):
            if rooms is not None and layers[number].wide:
                round_matrix(parameters, _matrix(layers[number], member), _room(rooms, member, number))
        for tile in range(-(-inputs.shape[1] // TILE)):
            at = (member * kept + tile % kept) * size
            _to_tile(inputs, tile, tiles, at)
            for number in range(len(layers)):
                layer = layers[number]
                m, source, target = layer.outputs, at + layer.source, at + layer.target
                product = parameters, _matrix(layer, member), layer.biases + member * m, tiles, source, target
                if rooms is not None and layer.wide:
                    multiply_rounded(_room(rooms, member, number), *product)
                else:
                    multiply(*product)
                if number + 1 < len(layers):
                    _activate(tiles[target : target + m * TILE], tiles[SLOPES * memory[0].size + target :])
            _from_tile(output[member], tile, tiles, at + layers[-1].target)


@lean_kernel
def _propagate(
    parameters: Array,
    transposed: Array,
    layers: Array,
    rooms: Room | None,
    memory: Array,
    tiles: Array,
    output_gradient: Array,
    first: int,
    stop: int,
    input_gradient: Array,
) -> None:
    """`input_gradient` is for each member, and for so many of the last inputs."""
    _, _, kept, size = memory.shape
    wanted, part = input_gradient.shape[1], memory[0].size
    for member in range(first, stop):
        for number in range(not wanted, len(layers)):
            layer = layers[number]
            weights, m, n = _matrix(layer, member)
            for column in range(0, n, CACHE_LINE):  # whole rows would evict each line of the result before it is full
                strip = min(CACHE_LINE, n - column)
                transpose(parameters[weights + column :], n, m, strip, transposed[weights + column * m :], m)
            if rooms is not None and layer.wide:
                round_matrix(transposed, (weights, n, m), _room(rooms, member, number))
        for tile in range(kept):
            at = ERRORS * part + (member * kept + tile) * size
            _to_tile(output_gradient[member], tile, tiles, at + layers[-1].target)
            for number in range(len(layers) - 1, -1, -1):
                layer = layers[number]
                n, m = layer.inputs, layer.outputs
                skipped = 0 if number else n - wanted
                source = at + layer.source + skipped * TILE
                errors, slopes = tiles[source : at + layer.target], tiles[source - (ERRORS - SLOPES) * part :]
                matrix = layer.weights + (member * n + skipped) * m, n - skipped, m
                if rooms is not None and layer.wide:
                    multiply_rounded(
                        _room(rooms, member, number), transposed, matrix, None, tiles, at + layer.target, source
                    )
                else:
                    multiply(transposed, matrix, None, tiles, at + layer.target, source)
                for k in range(len(errors) if number else 0):
                    errors[k] *= slopes[k]
            _from_tile(input_gradient[member], tile, tiles, at + (layers[0].inputs - wanted) * TILE)


@lean_kernel
def _correlate(
    gradient: Array, layers: Array, rooms: Room | None, memory: Array, tiles: Array, first: int, stop: int
) -> None:
    _, _, kept, size = memory.shape
    for member in range(first, stop):
        for number in range(len(layers)):
            layer, at = layers[number], member * kept * size
            m, errors = layer.outputs, ERRORS * memory[0].size + at + layer.target
            product = tiles, (kept, size), errors, at + layer.source, gradient, _matrix(layer, member)
            if rooms is not None and layer.wide:
                correlate_rounded(_room(rooms, member, number), *product)
            else:
                correlate(*product)
            for unit in range(m):
                gradient[layer.biases + member * m + unit] = row_total(tiles, (kept, size), errors + unit * TILE)


class HostPass(Pass):
    def __init__(self, network: Network, inputs: Array, learns: bool) -> None:
        assert inputs.dtype == np.float32 and inputs.flags.c_contiguous and len(inputs) == network.sizes[0]
        super().__init__(network, inputs)
        starts = [TILE * units for units in accumulate(network.sizes, initial=0)]  # of each layer's rows in a tile
        offsets = [[tensor.storage_offset() for tensor in layer] for layer in network.layers]
        rows = zip(pairwise(network.sizes), offsets, pairwise(starts), strict=False)
        layers = np.array([(*sizes, *offset, *span, is_wide(*sizes)) for sizes, offset, span in rows], LAYER)
        layers["wide"][0] = False  # features differ too much in size to share a unit
        # With no rooms, the kernels are compiled without their code for wide layers.
        rooms = (
            rooms_for((network.members, len(layers)), max(network.sizes), inputs.shape[1])
            if layers["wide"].any()
            else None
        )
        kept = network.members, -(-inputs.shape[1] // TILE) if learns else 1
        memory = aligned_zeros(
            (3, *kept, starts[-1] | TILE), np.dtype(np.float32)
        )  # odd, or tiles would share cache sets
        shared, parameters = (layers, rooms, memory, memory.ravel()), network.parameters.numpy()
        self._shares = network.members, -(-THREAD_WORK * network.members // (len(parameters) * inputs.shape[1]))
        self._no_inputs = self.output[:, :0].copy()
        self._forward = Bound(_forward, (parameters, *shared, inputs, self.output), (0, 0)).call
        if learns:
            self._propagate = Bound(
                _propagate,
                (parameters, np.zeros_like(parameters), *shared, self.output_gradient),
                (0, 0, self._no_inputs),
            ).call
            self._correlate = Bound(_correlate, (network.gradient.numpy(), *shared), (0, 0)).call

    def forward(self) -> Array:
        spread(self._forward, *self._shares)
        return self.output

    def backward(self) -> None:
        spread(self._backward, *self._shares)

    def input_gradient(self, first_row: int) -> Array:
        members, _, batch = self.output.shape
        gradients = np.empty((members, self._network.sizes[0] - first_row, batch), np.float32)
        spread(self._propagate, *self._shares, gradients)
        return gradients.sum(0)

    def _backward(self, first: int, stop: int) -> None:
        self._propagate(first, stop, self._no_inputs)
        self._correlate(first, stop)
