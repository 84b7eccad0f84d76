import numpy as np
import pytest
from scipy.spatial.distance import cdist

from secondline.stats.neighbours import nearest_points


@pytest.mark.parametrize(
    ("known", "asked", "width"), [(1000, 600, 20), (500, 40, 1), (13, 5, 3), (4, 9, 2), (50, 0, 2)]
)
@pytest.mark.parametrize("tied", [False, True])
def test_neighbours_are_those_of_every_distance_sorted(known, asked, width, tied):
    rng = np.random.default_rng(0)
    among, points = (rng.normal(size=(rows, width)).round(0 if tied else 9) for rows in (known, asked))
    distances, positions = nearest_points(among, points, 11)
    every = cdist(points, among)
    assert distances == pytest.approx(np.sort(every)[:, :11], abs=1e-4)
    assert distances == pytest.approx(np.take_along_axis(every, positions, 1))
    assert all(len(set(line)) == len(line) for line in positions)
