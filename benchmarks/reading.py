"""Reading and typing a million-row CSV, against pyarrow's own read. Target: at most twice its time plus a second.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from _common import print_table, seconds
from pyarrow import csv

from secondline.data.reading import read_table
from secondline.data.typing import infer_schema


def loan_book(rows):
    """8 amounts with gaps, 6 counts, 4 categories, a date, a row number and the outcome."""
    rng = np.random.default_rng(0)
    columns = {"loan_id": np.arange(rows), "bad": rng.integers(0, 2, rows)}
    for n in range(8):
        columns[f"amount_{n}"] = pa.array(rng.lognormal(7, 1, rows).round(2), mask=rng.random(rows) < 0.02)
    for n in range(6):
        columns[f"count_{n}"] = rng.poisson(3 * n + 1, rows)
    for n, levels in enumerate((3, 8, 50, 1000)):
        columns[f"category_{n}"] = pa.array([f"level {k}" for k in range(levels)]).take(rng.integers(0, levels, rows))
    columns["opened"] = np.datetime64("2015-01-01") + rng.integers(0, 3000, rows)
    return pa.table(columns)


def replaced(table, **columns):
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def files(book):
    """For each kind of file: its table, separator and decimal mark."""
    amounts = {name: book[name].cast(pa.string()) for name in book.column_names if name.startswith("amount")}
    commas = {name: pc.replace_substring(text, ".", ",") for name, text in amounts.items()}
    dotted = pc.strftime(book["opened"], "%d.%m.%Y")
    dollars = pc.binary_join_element_wise("$", amounts["amount_0"], "")
    references = pc.binary_join_element_wise("L-", book["loan_id"].cast(pa.string()), "")
    yield "plain", book, ",", "."
    yield "semicolons, decimal commas, 31.12.2020", replaced(book, opened=dotted, **commas), ";", ","
    yield "a column of $ amounts", replaced(book, amount_0=dollars), ",", "."
    yield "a text identifier", replaced(book, loan_id=references), ",", "."


def read_and_type(path):
    frame = read_table(path).frame
    schema = infer_schema([frame], merge=set(frame.columns))
    assert sum(column.kind == "numeric" for column in schema) >= 15 and schema["opened"].kind == "datetime"
    return schema.encode(frame)


def lines(rows, folder):
    for title, table, separator, decimal in files(loan_book(rows)):
        path = folder / "book.csv"
        csv.write_csv(table, path, csv.WriteOptions(delimiter=separator, quoting_style="none"))
        yield measured(title, path, separator, decimal)


def measured(title, path, separator, decimal):
    options = {
        "parse_options": csv.ParseOptions(delimiter=separator),
        "convert_options": csv.ConvertOptions(decimal_point=decimal),
    }
    arrow = seconds(lambda: csv.read_csv(path, **options), repeats=3)
    ours = seconds(lambda: read_and_type(path), repeats=3)
    pandas = seconds(lambda: pd.read_csv(path, sep=separator, decimal=decimal))
    allowed = 2 * arrow + 1
    return title, path.stat().st_size // 2**20, arrow, pandas, ours, allowed, "yes" if ours <= allowed else "no"


if __name__ == "__main__":
    count = next((int(argument) for argument in sys.argv[1:] if argument.isdigit()), 1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        header = [
            f"{count:,} rows, 21 columns",
            "MiB",
            "pyarrow (s)",
            "pandas (s)",
            "secondline (s)",
            "Target (s)",
            "Met",
        ]
        print_table(header, lines(count, Path(scratch)))
