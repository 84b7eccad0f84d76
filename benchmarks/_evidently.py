"""Evidently's reports, run by the interpreter that EVIDENTLY_PYTHON names.

Evidently 0.7 does not import under pandas 3, so it lives in an environment of its own, and this file is also the
script that runs there.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

WARM_UP_ROWS = 200


def evidently_seconds(reports, reference, current, *, target=None, score=None, warm=True):
    """The seconds that Evidently takes over the named reports on two tables, without its import or reading them.

    `reports` names classes in `evidently.presets` or `evidently.metrics`: a list, or a dict from name to keywords.
    `target` and `score` name the 0/1 outcome and its predicted probability, for the classification reports. `warm`
    runs the reports on a few rows first; leave it off when the call as a whole is what is timed.
    """
    python = os.environ.get("EVIDENTLY_PYTHON")
    if not python:
        sys.exit("Set EVIDENTLY_PYTHON to the interpreter of an environment with Evidently, as `make bench` does.")
    reports = reports if isinstance(reports, dict) else {name: {} for name in reports}
    job = json.dumps({"reports": reports, "target": target, "score": score, "warm": warm})
    with tempfile.TemporaryDirectory() as folder:
        reference.to_parquet(Path(folder, "reference"), index=False)
        current.to_parquet(Path(folder, "current"), index=False)
        quiet = os.environ | {"DO_NOT_TRACK": "1"}
        done = subprocess.run([python, __file__, folder, job], env=quiet, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return float(done.stdout.split()[-1])


def _timed_reports(folder, reports, target, score, warm):
    from evidently import BinaryClassification, DataDefinition, Dataset, Report, metrics, presets

    tables = [pd.read_parquet(Path(folder, name)) for name in ("current", "reference")]
    task = {"classification": [BinaryClassification(target=target, prediction_probas=score)]} if score else {}

    def run(tables):
        parts = [(getattr(presets, name, None) or getattr(metrics, name))(**given) for name, given in reports.items()]
        Report(parts).run(*(Dataset.from_pandas(table, DataDefinition(**task)) for table in tables))

    if warm:
        run([table[:WARM_UP_ROWS].copy() for table in tables])
    clock = time.process_time if os.environ.get("BENCHMARK_CLOCK") == "cpu" else time.perf_counter
    start = clock()
    run(tables)
    return clock() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(_timed_reports(sys.argv[1], **json.loads(sys.argv[2])))
