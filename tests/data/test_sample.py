import numpy as np
import pytest

from secondline.core.schema import Column, Schema
from secondline.data import sample as module
from secondline.stats.design import Design

VALUES = np.asfortranarray(np.arange(30.0).reshape(10, 3))
SCHEMA = Schema(tuple(Column(name, "numeric") for name in "abc"))
SAMPLE = module.Sample("test", SCHEMA, VALUES, np.arange(10.0), Design.simple(10))


@pytest.mark.parametrize("rows", [slice(2, 7), np.array([8, 1, 1]), np.arange(10) % 3 == 0, np.array([], dtype=int)])
def test_rows_are_chosen_as_numpy_chooses_them(rows):
    assert np.array_equal(SAMPLE.take(rows).values, VALUES[rows])
    matrix = SAMPLE.matrix(SCHEMA.select("ca"), rows)
    assert np.array_equal(matrix, VALUES[rows][:, [2, 0]])
    assert not np.shares_memory(matrix, VALUES)


def test_blocks_hold_every_row_once(monkeypatch):
    monkeypatch.setattr(module, "BLOCK_CELLS", 12)
    assert [block.y.tolist() for block in SAMPLE.blocks()] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
