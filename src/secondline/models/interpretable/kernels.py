"""The compiled loops of training. Prediction needs none of them.

A layout has one line for each table: the columns of `places` for its two axes (the second is -1 for a main
effect), its start in the flat array, and its row length. Flat arrays are padded at the end, since a place
on the last node still reads its neighbour, with a share of zero.
"""

import numpy as np
from numba import uint64

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled

HIDDEN = 16
"""Units in a subnetwork's second layer. A constant, so that the loop around them becomes vector instructions."""
kernel = compiled(fastmath=True, error_model="numpy")


@kernel
def look_up(tables: Floats, layout: Ints, places: Floats, totals: Floats) -> None:
    """Add every table's value at each row to `totals`. `places` is axes by rows."""
    one = uint64(1)
    for line in range(len(layout)):
        first, second = layout[line, 0], layout[line, 1]
        start, width = uint64(layout[line, 2]), uint64(layout[line, 3])
        for row in range(len(totals)):
            a = np.uint32(places[first, row])
            s = places[first, row] - np.float32(a)
            if second < 0:
                totals[row] += tables[start + a] + s * (tables[start + a + one] - tables[start + a])
            else:
                b = np.uint32(places[second, row])
                t = places[second, row] - np.float32(b)
                cell = start + a * width + b
                near = tables[cell] + t * (tables[cell + one] - tables[cell])
                far = tables[cell + width] + t * (tables[cell + width + one] - tables[cell + width])
                totals[row] += near + s * (far - near)


@kernel
def spread(values: Floats, layout: Ints, places: Floats, tables: Floats) -> None:
    """Add each row's value to the cells around it: the transpose of `look_up`."""
    one = uint64(1)
    for line in range(len(layout)):
        first, second = layout[line, 0], layout[line, 1]
        start, width = uint64(layout[line, 2]), uint64(layout[line, 3])
        for row in range(len(values)):
            a = np.uint32(places[first, row])
            far = values[row] * (places[first, row] - np.float32(a))
            near = values[row] - far
            if second < 0:
                tables[start + a] += near
                tables[start + a + one] += far
            else:
                b = np.uint32(places[second, row])
                t = places[second, row] - np.float32(b)
                cell = start + a * width + b
                tables[cell] += near - near * t
                tables[cell + one] += near * t
                tables[cell + width] += far - far * t
                tables[cell + width + one] += far * t


@kernel
def tabulate(sums: Floats, outputs: Floats, shapes: Ints, tables: Floats) -> None:
    """Run each subnetwork's last two layers at every cell. `sums` is effects by sides by units by nodes."""
    start, zero = uint64(0), np.float32(0)
    for effect in range(len(shapes)):
        width = uint64(shapes[effect, 1])
        for a in range(shapes[effect, 0]):
            for b in range(width):
                total = zero
                for unit in range(HIDDEN):
                    total += outputs[effect, unit] * max(sums[effect, 0, unit, a] + sums[effect, 1, unit, b], zero)
                tables[start + b] = total
            start += width


@kernel
def backpropagate(sums: Floats, shapes: Ints, of_tables: Floats, through: Floats) -> None:
    """For each side, unit and node, add up the table's gradient over the cells where the unit is active."""
    start, zero = uint64(0), np.float32(0)
    for effect in range(len(shapes)):
        width = uint64(shapes[effect, 1])
        for a in range(shapes[effect, 0]):
            for unit in range(HIDDEN):
                own, total = sums[effect, 0, unit, a], zero
                for b in range(width):
                    passed = of_tables[start + b] * np.float32(own + sums[effect, 1, unit, b] > 0)
                    through[effect, 1, unit, b] += passed
                    total += passed
                through[effect, 0, unit, a] = total
            start += width
