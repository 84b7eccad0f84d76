"""One pass of Adam over the rows, for a fully connected ReLU network."""

import numpy as np
from numpy.typing import NDArray

from secondline.core.arrays import Ints
from secondline.core.compiled import compiled

Singles = NDArray[np.float32]
OUTPUTS = ("identity", "logistic", "exp", "softmax")
"""Each is paired with the loss whose gradient is the prediction less the outcome."""
WEIGHTS, AVERAGE, MOMENTUM, SQUARES, GRADIENT = range(5)
"""The rows of `state`. Each holds the layers in turn: a matrix of inputs by units, then the biases."""


@compiled(fastmath=True, error_model="numpy")
def run_epoch(
    X: Singles,
    Y: Singles,
    weights: Singles,
    order: Ints,
    batch: int,
    sizes: Ints,
    output: int,
    state: Singles,
    step: int,
    rate: float,
    penalty: float,
) -> int:
    """Returns the steps taken so far. Batches are of one size: the few rows left over wait for another epoch."""
    units = [np.empty((batch, size), np.float32) for size in sizes]
    errors = [np.empty((batch, size), np.float32) for size in sizes]
    last, decay = len(sizes) - 1, np.float32(penalty / batch)
    for start in range(0, len(order) - batch + 1, batch):
        rows = order[start : start + batch]
        for i in range(batch):
            for j in range(sizes[0]):
                units[0][i, j] = X[rows[i], j]
        for k in range(last):
            matrix, biases = layer(state[WEIGHTS], sizes, k)
            sums, floor = np.dot(units[k], matrix, units[k + 1]), np.float32(0 if k + 1 < last else -1e30)
            for i in range(batch):
                for j in range(len(biases)):
                    sums[i, j] = max(sums[i, j] + biases[j], floor)
        _set_errors(units[last], Y, weights, rows, output, errors[last])
        for k in range(last - 1, -1, -1):
            matrix, _ = layer(state[WEIGHTS], sizes, k)
            of_matrix, of_biases = layer(state[GRADIENT], sizes, k)
            error, received, earlier = errors[k + 1], units[k], errors[k]
            np.dot(received.T, error, of_matrix)
            for i in range(len(matrix)):
                for j in range(len(of_biases)):
                    of_matrix[i, j] += decay * matrix[i, j]
            of_biases[:] = 0
            for i in range(batch):
                for j in range(len(of_biases)):
                    of_biases[j] += error[i, j]
            if k:
                np.dot(error, matrix.T, earlier)
                for i in range(batch):
                    for j in range(len(matrix)):
                        earlier[i, j] = earlier[i, j] if received[i, j] > 0 else 0
        step += 1
        _descend(state, step, rate)
    return step


@compiled()
def layer(flat: Singles, sizes: Ints, k: int) -> tuple[Singles, Singles]:
    start = 0
    for earlier in range(k):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    stop = start + sizes[k] * sizes[k + 1]
    return flat[start:stop].reshape(sizes[k], sizes[k + 1]), flat[stop : stop + sizes[k + 1]]


@compiled(error_model="numpy")
def _set_errors(margins: Singles, Y: Singles, weights: Singles, rows: Ints, output: int, errors: Singles) -> None:
    for i in range(len(rows)):
        top, total = margins[i, 0], 0.0
        if output == 3:
            for j in range(margins.shape[1]):
                top = max(top, margins[i, j])
            for j in range(margins.shape[1]):
                total += np.exp(margins[i, j] - top)
        for j in range(margins.shape[1]):
            mean = margins[i, j]
            if output == 1:
                mean = 1 / (1 + np.exp(min(-mean, 40)))
            elif output == 2:
                mean = np.exp(min(mean, 20))
            elif output == 3:
                mean = np.exp(max(mean - top, -40)) / total
            errors[i, j] = (mean - Y[rows[i], j]) * weights[rows[i]] / len(rows)


@compiled(fastmath=True, error_model="numpy")
def _descend(state: Singles, step: int, rate: float) -> None:
    """The average leans on the last tenth or so of the steps, which removes the noise of the last few batches."""
    pace = np.float32(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    share = np.float32(10 / (step + 9))
    values, average, momentum, squares, gradient = state[0], state[1], state[2], state[3], state[4]
    for j in range(len(values)):
        momentum[j] = _flushed(momentum[j] + np.float32(0.1) * (gradient[j] - momentum[j]))
        squares[j] = max(squares[j] + np.float32(0.001) * (gradient[j] ** 2 - squares[j]), np.float32(1e-24))
        values[j] = _flushed(values[j] - pace * momentum[j] / (np.sqrt(squares[j]) + np.float32(1e-8)))
        average[j] = _flushed(average[j] + share * (values[j] - average[j]))


@compiled(inline="always")
def _flushed(value: np.float32) -> np.float32:
    """The weights of a dead unit decay into subnormal numbers, on which arithmetic is a hundred times slower."""
    return value if abs(value) > np.float32(1e-12) else np.float32(0)
