"""What the charts of explanations share."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from secondline import charts
from secondline.charts.chart import Chart

MOST_LINES = 20


def by_output(table: pd.DataFrame, name: str, draw: Callable[[pd.DataFrame], Chart]) -> list[Chart]:
    """A chart for each class in the table called `name`."""
    parts = table.groupby("class", sort=False) if "class" in table else [("", table)]
    drawn = [(label, draw(part)) for label, part in parts if len(part)]
    return [replace(each, title=f"{each.title}: {label}" if label else each.title, table=name) for label, each in drawn]


def ranked(table: pd.DataFrame, label: str, value: str, title: str, axis: str, percent: bool = False) -> Chart:
    top = table.head(MOST_LINES)
    return Chart(
        title, charts.bars(top, label=label, value=value, title=axis, percent=percent), note=left_out(table, top)
    )


def scale_of(table: pd.DataFrame) -> str:
    return str(table["scale"].iloc[0]).capitalize()


def left_out(table: pd.DataFrame, shown: pd.DataFrame) -> str:
    return f"The table has {len(table) - len(shown):,} more lines." if len(shown) < len(table) else ""
