"""The one table of a mean by group."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Ints, stable_order
from secondline.stats.design import Design


def rows_by_group(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each code that occurs, in order, with the positions of its rows."""
    order = stable_order(codes)
    parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return ((codes[rows[0]].item(), rows) for rows in parts if len(rows))


def by_group(codes: Ints, labels: Sequence[str], values: Floats, design: Design, **also: Floats) -> pd.DataFrame:
    """One line a non-empty group: `group`, `rows`, `share`, the mean `value`, its `low`, `high` and `se`.

    Each keyword adds a column with the mean of that array.
    """
    lines = []
    for code, rows in rows_by_group(codes):
        share = float(design.shares[rows].sum())
        if share > 0:
            part = design.take(rows)
            mean = part.mean(values[rows])
            others = {name: float(part.shares @ each[rows]) for name, each in also.items()}
            lines.append(
                {"group": labels[code], "rows": len(rows), "share": share, **mean.cells(), "se": mean.se} | others
            )
    return pd.DataFrame(lines, columns=["group", "rows", "share", "value", "low", "high", "se", *also])
