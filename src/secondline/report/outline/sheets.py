"""A table as a reader wants it: headings in words, sensible digits, and intervals beside their values."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from secondline.charts.chart import is_numeric
from secondline.charts.labels import fixed, speller, unit
from secondline.core.words import number

MOST_LINES = 200
_SHARE = re.compile(r"(^|_)(share|coverage)($|_)|_rate$")
_P_VALUE = re.compile(r"(^|_)p_value($|_)|(^|_)p$")
_NOT_A_COUNT = re.compile(r"^(row|position|year|seed|node|parent)$")
_PROPER = (
    "AIR ALE ANOVA ArPPV AUC Brier CV DF EBM ECE FFNN GAM GDF Gini GLM H ICE Jeffreys KS Lemeshow LightGBM LIME MAE "
    "MSE PD PSI RMS RMSE RoAUC ROC RoMSE rPPV SD SE SHAP Shapley SMD VIF Wasserstein XGBoost"
)
_SPELLINGS = {word.lower(): word for word in _PROPER.split()} | {"r2": "R²"}


@dataclass(frozen=True)
class Sheet:
    headings: list[str]
    lines: list[list[str]]
    numeric: list[bool]
    total: int
    """The lines of the whole table, of which these are the first."""
    common: str = ""
    """Columns that hold one value throughout, said once."""


def heading(name: str) -> str:
    """'test_auc' is 'Test AUC'."""
    words = (
        re.sub("_p$", "_p_value", str(name)).replace("p_value", "p-value").replace("log_odds", "log-odds").split("_")
    )
    text = " ".join(_SPELLINGS.get(word, word) for word in words)
    return text if words[0] in (*_SPELLINGS, "p-value") else text[:1].upper() + text[1:]


def sheet(table: pd.DataFrame, most: int = MOST_LINES) -> Sheet:
    names = [str(name) for name in table.columns]
    shown = table.head(most).set_axis(range(len(names)), axis=1)
    columns: list[tuple[str, list[str], bool]] = []
    common, position = [], 0
    while position < len(names):
        name, values = names[position], shown[position]
        ranged = _has_interval(names, position) and all(is_numeric(shown[position + step]) for step in range(3))
        cells = _with_intervals(name, shown.iloc[:, position : position + 3]) if ranged else _cells(name, values)
        movable = len(table) > 2 and len(names) > 4 and not ranged and values.dtype.kind != "b"
        if movable and table.iloc[:, position].map(str).nunique() == 1:
            common += [f"{heading(name)}: {cells[0]}."] if cells[0] else []
        elif any(cells) or not cells:
            bounded = ranged and shown[position + 1].notna().any()
            columns.append((heading(name) + " (95% interval)" * bool(bounded), cells, is_numeric(values)))
        position += 3 if ranged else 1
    lines = [list(line) for line in zip(*(cells for _, cells, _ in columns), strict=True)]
    return Sheet([each[0] for each in columns], lines, [each[2] for each in columns], len(table), " ".join(common))


def ranged_figure(
    value: float, low: float, high: float, percent: bool = False, usual_width: float | None = None
) -> tuple[str, str]:
    """A value and its interval, with the digits that the interval's width, or its column's usual width, supports."""
    factor, sign = unit(abs(value), percent)
    width = (high - low) * factor
    guide = usual_width * factor if usual_width else width
    decimals = max(0, 1 - math.floor(math.log10(guide * 0.999))) if 0 < guide < math.inf else None

    def spell(figure: float) -> str:
        return (number(figure * factor) if decimals is None else fixed(figure * factor, decimals)) + sign

    return "" if math.isnan(value) else spell(value), "" if math.isnan(width) else f"{spell(low)} to {spell(high)}"


def p_figure(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _has_interval(names: list[str], position: int) -> bool:
    ends = names[position + 1 : position + 3]
    return ends in (["low", "high"], [f"{names[position]}_low", f"{names[position]}_high"])


def _is_share(name: str, values: pd.Series) -> bool:
    return bool(_SHARE.search(name)) and not (values.abs() > 1.5).any()


def _with_intervals(name: str, three: pd.DataFrame) -> list[str]:
    three = three.astype(float)
    percent = _is_share(name, three.iloc[:, 0])
    # One number of decimals, unless the lines are in different units.
    sizes = three.abs().max(axis=1)
    alike = sizes.max() <= 100 * sizes.quantile(0.1)
    usual = (three.iloc[:, 2] - three.iloc[:, 1]).median() if alike else None
    figures = (ranged_figure(value, low, high, percent, usual) for value, low, high in three.itertuples(index=False))
    return [f"{value} ({interval})" if interval else value for value, interval in figures]


def _cells(name: str, values: pd.Series) -> list[str]:
    if not is_numeric(values):
        return [_text(value) for value in values.tolist()]
    values = values.astype(float)
    sizes = values.abs()[(values != 0) & (values.abs() < math.inf)]
    if _P_VALUE.search(name):
        spell: Any = p_figure
    elif _NOT_A_COUNT.search(name):
        spell = "{:.15g}".format
    elif (share := _is_share(name, values)) or not sizes.max() > 100 * sizes.quantile(0.25) or (sizes % 1 == 0).all():
        spell = speller(values, share, digits=3 if share or sizes.max() < 1 else 4)
    else:
        spell = number
    return ["" if math.isnan(value) else spell(value) for value in values.tolist()]


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return number(value, 4) if isinstance(value, float) else str(value)
