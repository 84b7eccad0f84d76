"""Where a quantity is highest: regions that are found on some rows and measured on others."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.core.estimate import Estimate
from secondline.core.schema import Schema
from secondline.stats.design import Design
from secondline.stats.region_tree import grow_tree
from secondline.stats.regions import Region
from secondline.stats.within import mean_within

FEWEST_ROWS = 15


@dataclass(frozen=True)
class Peak:
    region: Region
    inside: Mask
    """Over the measuring rows."""
    share: float
    mean: Estimate
    ratio: Estimate
    """Its mean over that of the other rows."""
    p_value: float

    def cells(self, name: str) -> dict[str, object]:
        head = {"region": self.region.rule, "rows": int(self.inside.sum()), "share": self.share}
        return head | self.mean.cells(name) | {"times_the_rest": self.ratio.value}


def peaks(
    schema: Schema, X: Floats, values: Floats, design: Design, searched: Mask, *, most: int = 3, depth: int = 2
) -> list[Peak]:
    """The highest leaves of a tree grown on the `searched` rows, measured on the others."""
    if min(searched.sum(), (~searched).sum()) < 2 * FEWEST_ROWS or not len(schema):
        return []
    tree = grow_tree(
        X[searched], schema, values[searched], design.weights[searched], depth=depth, min_share=0.04, min_gain=0.005
    )
    X, values, design = X[~searched], values[~searched], design.take(~searched)
    found = []
    for leaf in sorted(tree.leaves, key=lambda leaf: -leaf.value)[:most]:
        inside = leaf.region.mask(X)
        if leaf.value > tree.value and min(inside.sum(), (~inside).sum()) >= FEWEST_ROWS:
            mean, rest = mean_within(design, values, inside), mean_within(design, values, ~inside)
            ratio = design.estimate(mean / rest).within(0, np.inf) if rest.value > 0 else Estimate(np.nan)
            share = float(design.shares @ inside)
            found.append(Peak(leaf.region, inside, share, design.estimate(mean), ratio, design.p_above(mean - rest)))
    return found
