import itertools

import numpy as np

from secondline.stats.hashes import BLOCK_ROWS, row_hashes


def test_rows_of_small_whole_numbers_all_differ():
    rows = np.array(list(itertools.product(range(4), repeat=9)), dtype=float)
    assert len(rows) > BLOCK_ROWS
    assert len(np.unique(row_hashes(list(rows.T)))) == len(rows)


def test_signs_of_zero_and_of_gaps_do_not_matter():
    plain, signed = row_hashes([np.array([0.0, -0.0]), np.array([np.nan, -np.nan])])
    assert plain == signed
