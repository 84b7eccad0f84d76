"""What the benchmarks share: the open data, a clock and a table."""

import os
import sqlite3
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import joblib
import pandas as pd

TAIWAN_TARGET = "default.payment.next.month"
COMMAND = [sys.executable, "-c", "from secondline.cli.app import main; main()"]


def open_data(name):
    """The path of an open data file: see docs/speed.md for the list."""
    folder = os.environ.get("SECONDLINE_TEST_DATA")
    if not folder:
        sys.exit("Set SECONDLINE_TEST_DATA to the folder of open data files.")
    return Path(folder) / name


def taiwan():
    """24,000 training rows, 6,000 test rows and a 300-tree LightGBM."""
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import train_test_split

    data = pd.read_csv(open_data("taiwan_credit.csv.gz"))
    train, test = train_test_split(data, test_size=0.2, stratify=data[TAIWAN_TARGET], random_state=0)
    model = LGBMClassifier(n_estimators=300, random_state=0, verbose=-1)
    return train, test, model.fit(train.drop(columns=["ID", TAIWAN_TARGET]), train[TAIWAN_TARGET])


def seconds(work, repeats=1):
    """The best time of `work()`: wall time, or CPU time with BENCHMARK_CLOCK=cpu on a busy machine."""
    clock = time.process_time if os.environ.get("BENCHMARK_CLOCK") == "cpu" else time.perf_counter
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def task_span(workspace):
    """The seconds from the start of a workspace's first Prefect task to the end of its last, and their number."""
    with closing(sqlite3.connect(workspace / ".secondline/prefect/prefect.db")) as database:
        *ends, tasks = database.execute("select min(start_time), max(end_time), count(*) from task_run").fetchone()
    first, last = map(datetime.fromisoformat, ends)
    return (last - first).total_seconds(), tasks


def print_table(header, lines):
    """A Markdown table, printed line by line so that a long benchmark shows its progress."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for line in lines:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in line)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def write_taiwan(folder):
    """The same as files, with a default plan, whose path it returns."""
    train, test, model = taiwan()
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    joblib.dump(model, folder / "model.joblib")
    data = f"{{train: train.csv, test: test.csv, target: {TAIWAN_TARGET}, ignore: [ID]}}"
    (folder / "plan.yaml").write_text(f"name: taiwan\ndata: {data}\nmodel: {{path: model.joblib}}\n")
    return folder / "plan.yaml"
