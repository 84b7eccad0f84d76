import numpy as np
import pytest

from secondline.core.arrays import draw_by_weight


@pytest.mark.parametrize("weights", [[2.0, 0, 2, 2], [1.0, 0, 3, 6]])
def test_positions_are_drawn_as_often_as_their_weights_say(weights):
    drawn = draw_by_weight(np.array(weights), 20_000, np.random.default_rng(0))
    assert np.bincount(drawn) / len(drawn) == pytest.approx(np.divide(weights, sum(weights)), rel=0.05)
