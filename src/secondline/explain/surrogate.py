"""What both surrogate trees share: the rows that they are fitted on, and their fidelity on others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.estimate import Estimate
from secondline.core.schema import Schema
from secondline.explain.dependence import grid_of
from secondline.stats.design import Design
from secondline.stats.region_tree import Node

GRID_POINTS, GRID_ROWS = 10, 20_000


@dataclass(frozen=True)
class SurrogateTree:
    root: Node
    predict: Callable[[Floats], Floats]
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For a locally additive tree, each leaf's curve along each feature."""

    def fidelity(self, X: Floats, outputs: Floats, design: Design) -> Estimate:
        """R² against the model's outputs, which must be for rows that the tree has not seen."""
        if not np.ptp(outputs):
            return Estimate(np.nan)
        left = design.average((outputs - self.predict(X)) ** 2) / design.average(
            (outputs - design.shares @ outputs) ** 2
        )
        return design.estimate(left.scaled(-1, 1)).within(-np.inf, 1)

    def rules(self) -> pd.DataFrame:
        """One line a leaf, with the highest mean output first."""
        lines = [
            (k + 1, leaf.region.rule, leaf.value, leaf.share, leaf.rows) for k, leaf in enumerate(self.root.leaves)
        ]
        table = pd.DataFrame(lines, columns=["leaf", "rule", "value", "share", "rows"])
        return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)

    def nodes(self) -> pd.DataFrame:
        """One line a node, with what its own split adds to its parent's rule."""
        lines: list[tuple[int, int, str, float, float]] = []

        def visit(node: Node, parent: int, above: Node | None) -> None:
            new = [each.rule for each in node.region.conditions if above and each not in above.region.conditions]
            lines.append((len(lines), parent, " and ".join(new) or "all rows", node.value, node.share))
            own = len(lines) - 1
            for child in node.children:
                visit(child, own, node)

        visit(self.root, -1, None)
        return pd.DataFrame(lines, columns=["node", "parent", "condition", "value", "share"])


def grid_rows(schema: Schema, X: Floats, weights: Floats | None, rng: np.random.Generator) -> Floats:
    """Every combination of a few values of each column or, where those are too many, a random set of them."""
    axes = [grid_of(column, X[:, j], GRID_POINTS, weights) for j, column in enumerate(schema)]
    axes = [axis if len(axis) else X[:1, j] for j, axis in enumerate(axes)]
    if prod(map(len, axes)) > GRID_ROWS:
        return np.column_stack([rng.choice(axis, GRID_ROWS) for axis in axes])
    sizes, count = [len(axis) for axis in axes], prod(map(len, axes))
    return np.column_stack([np.resize(np.repeat(axis, prod(sizes[j + 1 :])), count) for j, axis in enumerate(axes)])
