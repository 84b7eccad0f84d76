"""The size of the report, the time to make it and the time until a browser can use it, as the data grows.

python benchmarks/report.py [--full]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from _common import print_table, seconds
from lightgbm import LGBMClassifier

import secondline as sl
from secondline.report.forms import Report
from secondline.report.record import Record

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import open_page

SHAPES = [(1_000, 10), (200_000, 10), (2_000, 500)]
FULL_SHAPES = [(10_000_000, 10)]
# These two set only how often a step is repeated, which changes no table's size.
QUICK = {"gdf.refits": {"most_refits": 10}, "robustness.perturbation": {"repeats": 10}}


def validation(rows, columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns)).astype("float32")).add_prefix("x")
    y = (X["x0"] + X["x1"] * X["x2"] + rng.logistic(size=rows) > 1).astype(int)
    data, half = X.assign(y=y, sex=rng.choice(["f", "m"], rows)), rows // 2
    model = LGBMClassifier(n_estimators=20, num_leaves=8, verbose=-1).fit(X[:half], y[:half])
    case = sl.Case(model, train=data[:half], test=data[half:], target="y", protected=["sex"], threshold=0.5)
    record = Record("benchmark", sl.examine(case, checks=QUICK))
    record.adopt([])
    return record


def measure(rows, columns, page):
    record, made = validation(rows, columns), []
    making = seconds(lambda: made.append(Report(record).render("html")))
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "report.html")).write_bytes(made[0])
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-state=ready]")
        usable = time.perf_counter() - start
    return f"{rows:,} × {columns}", page.locator(".chart").count(), len(made[0]) / 1e6, usable, making


if __name__ == "__main__":
    with open_page() as page:
        print_table(
            ["Rows × columns", "Charts", "MB (target 5)", "Usable after, s (target 2)", "Made in, s"],
            (measure(*shape, page) for shape in SHAPES + FULL_SHAPES * ("--full" in sys.argv)),
        )
