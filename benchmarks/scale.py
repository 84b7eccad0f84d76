"""Time and memory of a default `secondline run` as the rows grow: 20 columns and a 300-tree LightGBM.

Memory is the peak of the summed proportional set sizes of all its processes. Give the row counts as arguments.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
from _common import print_table
from lightgbm import LGBMClassifier
from scipy.special import expit

PLAN = "name: scale\ndata: {train: train.parquet, test: test.parquet, target: y}\nmodel: {path: model.joblib}\n"


def write_study(folder, rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 20))).add_prefix("x")
    X[["x1", "x2"]] = np.exp(X[["x1", "x2"]])
    X[["x3", "x4"]] = X[["x3", "x4"]].round()
    margin = X["x0"] - np.log(X["x1"]) / 2 + X["x3"] * X["x5"] / 2 + np.sin(2 * X["x6"]) + X.iloc[:, 7:14].mean(axis=1)
    table = X.assign(y=(rng.random(rows) < expit(margin - 2)).astype(int))
    cut = rows * 4 // 5
    table[:cut].to_parquet(folder / "train.parquet")
    table[cut:].to_parquet(folder / "test.parquet")
    model = LGBMClassifier(n_estimators=300, random_state=0, verbose=-1).fit(X[:cut], table["y"][:cut])
    joblib.dump(model, folder / "model.joblib")
    (folder / "plan.yaml").write_text(PLAN)


def memory_of(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total


def measure(rows):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_study(folder, rows)
        command = [sys.executable, "-c", "from secondline.cli.app import main; main()", "run", "plan.yaml"]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, memory_of(process))
            time.sleep(1)
        took = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"The run on {rows:,} rows ended with status {process.returncode}.")
        stages = json.loads((folder / "results/results.json").read_text())["stages"].values()
        done = sum(stage["status"] == "done" for stage in stages)
        return f"{rows:,}", took, peak / 1e9, (folder / "results/report.html").stat().st_size / 1e6, done


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:]] or [100_000, 1_000_000]
    print_table(["Rows", "Seconds", "Peak memory, GB", "Report, MB", "Stages done"], map(measure, sizes))
