"""The born-again tree (Breiman and Shang 1996), which never runs short of rows: the model labels new ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.explain.budget import shares_of
from secondline.explain.predictor import Predictor
from secondline.explain.surrogate import SurrogateTree
from secondline.stats.region_tree import Node, Splitter
from secondline.stats.regions import Region

ROWS_A_NODE, MOST_BATCHES = 5000, 20
SMEAR = 0.25
"""The chance that a manufactured row takes a feature from another row."""
LEAST_SHARE, LEAST_GAIN = 0.005, 0.002
"""Of the real rows in a leaf, and of their variance removed by a branch that is kept."""
CUTS = 32


def born_again_tree(
    predictor: Predictor,
    X: Floats,
    weights: Floats | None,
    features: Sequence[int],
    depth: int,
    rng: np.random.Generator,
) -> SurrogateTree:
    """Splits on `features` are chosen on manufactured rows. Real rows prune the tree and give its values."""
    shares, outputs = shares_of(weights, len(X)), predictor.output(X)
    splitters = [Splitter.fit(predictor.schema[j], j, X[:, j], CUTS) for j in features]
    least_gain = LEAST_GAIN * float(shares @ (outputs - shares @ outputs) ** 2)
    # Drawing evenly from this list is drawing by weight.
    donors = np.arange(len(X)) if (shares == shares[0]).all() else rng.choice(len(X), 4 * len(X), p=shares)
    by_column = np.ascontiguousarray(X.T)

    def smeared(bases: Ints, column: int) -> Floats:
        sources, swapped = bases.copy(), np.flatnonzero(rng.random(len(bases), np.float32) < SMEAR)
        sources[swapped] = donors[rng.integers(len(donors), size=len(swapped))]
        return by_column[column].take(sources)

    def manufactured(region: Region, wanted: int) -> Floats:
        """Only the region's own columns are drawn for rows that it then rejects."""
        tested, batches = {each.position for each in region.conditions}, []
        for _ in range(MOST_BATCHES if wanted > 0 else 0):
            bases, rows = rng.choice(donors, 2 * ROWS_A_NODE), np.empty((X.shape[1], 2 * ROWS_A_NODE)).T
            for column in sorted(tested):
                rows[:, column] = smeared(bases, column)
            inside = np.flatnonzero(region.mask(rows))[:wanted]
            bases = bases[inside]
            batches.append([rows[inside, j] if j in tested else smeared(bases, j) for j in range(X.shape[1])])
            if not (wanted := wanted - len(inside)):
                break
        return np.hstack([by_column[:, :0], *batches]).T

    def grow(region: Region, real: Ints, made: Floats, labels: Floats, levels: int) -> tuple[Node, float]:
        """The branch, and the squared error that it leaves on the real rows plus the price of its splits."""
        value = float(np.average(outputs[real], weights=shares[real]))
        leaf = Node(region, value, float(shares[real].sum()), len(real))
        error = float(shares[real] @ (outputs[real] - value) ** 2)
        if not levels or error <= least_gain or not splitters or leaf.share < 2 * LEAST_SHARE:
            return leaf, error
        if len(more := manufactured(region, ROWS_A_NODE - len(made))):
            made, labels = np.hstack([made.T, more.T]).T, np.append(labels, predictor.output(more))
        fewest, ones = int(len(made) * LEAST_SHARE / leaf.share) + 1, np.ones(len(made))
        splits = [
            each.best(each.bins.assign(made[:, each.position]), labels - value, ones, fewest) for each in splitters
        ]
        condition = max(splits, key=lambda split: split[0])[1]
        if condition is None or not 0 < (passes := condition.mask(X[real]))[shares[real] > 0].mean() < 1:
            return leaf, error
        sides = ((condition, passes, condition.mask(made)), (condition.opposite(), ~passes, ~condition.mask(made)))
        grown = [grow(region.narrowed(each), real[own], made[new], labels[new], levels - 1) for each, own, new in sides]
        cost = least_gain + sum(each for _, each in grown)
        return (replace(leaf, children=tuple(node for node, _ in grown)), cost) if cost < error else (leaf, error)

    root = grow(Region(), np.arange(len(X)), X[:0], outputs[:0], depth if np.ptp(outputs) else 0)[0]
    return SurrogateTree(root, root.predict)
