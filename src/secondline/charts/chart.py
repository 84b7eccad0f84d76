"""A chart, and the encoding of a table's columns as its channels."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

Spec = dict[str, Any]
WIDTH, HEIGHT = 520, 260


@dataclass(frozen=True)
class Chart:
    """One Vega-Lite spec serves the interactive page and every still image."""

    title: str
    spec: Spec
    table: str = ""
    """The table of the same Result that the chart draws."""


def inline(frame: pd.DataFrame) -> Spec:
    return {"values": json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))}


def channel(frame: pd.DataFrame, field: str, title: str | None = None) -> Spec:
    """Encode a column by its type. Text keeps the table's order."""
    encoding = {
        "field": field,
        "title": field.replace("_", " ").capitalize() if title is None else title or None,
    }
    if pd.api.types.is_datetime64_any_dtype(frame[field]):
        return encoding | {"type": "temporal"}
    if pd.api.types.is_numeric_dtype(frame[field]) and not pd.api.types.is_bool_dtype(frame[field]):
        return encoding | {"type": "quantitative"}
    return encoding | {"type": "nominal", "sort": None}


def tooltip(frame: pd.DataFrame) -> list[Spec]:
    return [
        channel(frame, field) | ({"format": ",.4~r"} if frame[field].dtype.kind == "f" else {})
        for field in frame.columns
    ]
