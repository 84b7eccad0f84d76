"""One default validation through Python, the command line and a deployment triggered under `secondline serve`.

Each starts from the study's files and an empty cache. Python is a whole process that calls `sl.examine`, with no
report or MLflow run. A deployment is timed from its trigger to its final state, with the servers already up. Memory
is the peak of the summed proportional set sizes of all processes, the servers included.
"""

import argparse
import contextlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import httpx
import psutil
from _common import COMMAND, print_table
from _studies import MODELS, SHAPES, study

from secondline.models.benchmarks import DEFAULT_BENCHMARKS

IN_PYTHON = """
import json, pickle
from pathlib import Path
import pandas as pd
import secondline as sl

plan = json.loads(Path("plan.yaml").read_text())
frames = {name: pd.read_parquet(plan["data"].pop(name)) for name in ("train", "test")}
model = pickle.loads(Path(plan["model"].pop("path")).read_bytes())
case = sl.Case(model, **frames, **plan["data"], **plan["model"], **plan["decision"], benchmarks=plan["benchmarks"])
del frames
outcome = sl.examine(case, plan.get("stages"))
assert not outcome.crashed
stages = {
    name: {"checks": {key: {"seconds": check.seconds} for key, check in stage.checks.items()}}
    for name, stage in outcome.stages.items()
}
Path("results").mkdir()
Path("results/results.json").write_text(json.dumps({"metrics": outcome.metrics, "stages": stages}))
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak: int
    results: dict

    @property
    def checks(self):
        stages = self.results["stages"].values()
        return {name: check["seconds"] for stage in stages for name, check in stage["checks"].items()}


def watch(process, is_over, folder):
    start, peak, weighed = time.perf_counter(), 0, 0.0
    while not is_over():
        # Weighing walks every page, so it is done seldom.
        if time.perf_counter() - weighed > 1:
            peak, weighed = max(peak, memory_of(process)), time.perf_counter()
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    [results] = folder.glob("results/**/results.json")
    return Timed(seconds, peak, json.loads(results.read_text()))


def memory_of(process):
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def to_its_end(command, folder):
    with (folder / "output").open("w") as output:
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=output)

    def is_over():
        if process.poll():
            sys.exit((folder / "output").read_text())
        return process.poll() is not None

    return watch(process, is_over, folder)


def triggered(folder):
    serve = [*COMMAND, "serve", "--prefect-port", "0", "--mlflow-port", "0"]
    with psutil.Popen(serve, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            with httpx.Client(base_url=f"{prefect_address(process)}/api", trust_env=False, timeout=120) as api:
                [deployment] = api.post("deployments/filter", json={}).json()
                flow_run = api.post(f"deployments/{deployment['id']}/create_flow_run", json={}).json()["id"]

                def is_over():
                    time.sleep(0.4)
                    state = api.get(f"flow_runs/{flow_run}").json()["state"]
                    if state["type"] in ("FAILED", "CRASHED"):
                        sys.exit(state["message"])
                    return state["type"] == "COMPLETED"

                return watch(process, is_over, folder)
        finally:
            process.terminate()


def prefect_address(process):
    said = ""
    while "Ctrl-C stops" not in said:
        said += process.stdout.readline() or sys.exit(said)
    return re.search(r"Prefect +(\S+)", said)[1]


INTERFACES = {
    "python": lambda folder: to_its_end([sys.executable, "-c", IN_PYTHON], folder),
    "command": lambda folder: to_its_end([*COMMAND, "run", "plan.yaml"], folder),
    "deployment": triggered,
}


def timed(model, shape, options):
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        plan = study(model, shape).write(files)
        chosen = {"benchmarks": options.benchmarks} | ({"stages": options.stages} if options.stages else {})
        plan.write_text(json.dumps(json.loads(plan.read_text()) | chosen))
        return {name: INTERFACES[name](shutil.copytree(files, files.with_name(name))) for name in options.interface}


def agreement(runs):
    first, *others = (run.results["metrics"] for run in runs.values())
    if any(each.keys() != first.keys() for each in others):
        return "NO: other keys"
    pairs = [(first[key], each[key]) for each in others for key in first if first[key] != each[key]]
    gap = max((abs(one - other) / max(1, abs(one)) for one, other in pairs), default=0)
    return "" if not others else "identical" if not gap else f"{'' if gap < 1e-6 else 'NO: '}within {gap:.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", choices=MODELS, default=["booster"])
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["1k"])
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--benchmarks", nargs="*", default=list(DEFAULT_BENCHMARKS))
    parser.add_argument("--stages", nargs="+", help="In place of the default ones.")
    parser.add_argument("--checks", action="store_true", help="Also print each check's seconds.")
    options = parser.parse_args()
    done = {}

    def lines():
        for shape, model in product(options.shape, options.model):
            done[f"{model}, {shape}"] = runs = timed(model, shape, options)
            figures = (figure for run in runs.values() for figure in (run.seconds, run.peak / 1e9))
            yield model, shape, *figures, agreement(runs)

    columns = (f"{name.capitalize()}, {unit}" for name in options.interface for unit in ("s", "GB"))
    print_table(["Model", "Shape", *columns, "Metrics"], lines())
    for title, runs in done.items() if options.checks else ():
        each = [run.checks for run in runs.values()]
        slowest = sorted(each[0], key=lambda check: -each[0][check])
        print_table([title, *runs], ([check, *(seconds[check] for seconds in each)] for check in slowest))


if __name__ == "__main__":
    main()
