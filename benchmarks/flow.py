"""Whether orchestration pays for itself: the Taiwan data, a 300-tree LightGBM and two cores.

Each figure is the wall time of a whole process, from an empty workspace unless it says otherwise. It takes about as
long as four default runs. `--only serial` or `--only workers` runs one half.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _common import COMMAND, print_table, task_span, write_taiwan

REFIT_STAGES = "generalization,gdf"

# The checks alone, with no server, report or MLflow run.
ONE_AFTER_ANOTHER = """
import json, sys
from pathlib import Path
from secondline.checks.schedule import Schedule
from secondline.plan.building import build_agenda, build_case
from secondline.plan.reading import read_plan

path = Path(sys.argv[1])
plan = read_plan(path)
case = build_case(plan, path.parent)
case.model.limit_threads()
outcome = Schedule(case, build_agenda(plan, path.parent), {}).run_here()
Path("out").mkdir()
Path("out/results.json").write_text(json.dumps({"metrics": outcome.metrics}))
"""


def timed(command, workspace, cores):
    """Seconds, and the metrics that the command left."""
    workspace.mkdir(exist_ok=True)
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], str(cores))
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        cwd=workspace,
        env=os.environ | threads,
        capture_output=True,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    took = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return took, json.loads((workspace / "out/results.json").read_text())["metrics"]


def lines(folder, only):
    plan = folder / "plan.yaml"

    def flow(workspace, workers, *options):
        return timed([*COMMAND, "run", plan, "--out", "out", "--workers", workers, *options], folder / workspace, 2)

    def line(what, seconds, ratio="", target="", met=None, same=None):
        return what, seconds, ratio, target, *({True: "yes", False: "NO", None: ""}[each] for each in (met, same))

    if only != "workers":
        first, metrics = flow("flow", 2)
        yield line("The flow on two cores", first, target="under 120 s", met=first < 120)
        second, again = flow("flow", 2)
        yield line("The same command again", second, second / first, "under 0.25", second < first / 4, again == metrics)
        serial, alone = timed([sys.executable, "-c", ONE_AFTER_ANOTHER, plan], folder / "serial", 1)
        ratio = serial / first
        if differing := [key for key in metrics if alone.get(key) != metrics[key]]:
            print({key: (metrics[key], alone.get(key)) for key in differing[:5]}, file=sys.stderr)
        yield line(
            "The checks one after another on one core", serial, ratio, "at least 1", ratio >= 1, alone == metrics
        )
    if only != "serial":
        two, metrics = flow("two", 2, "--stage", REFIT_STAGES)
        yield line("Refit stages, two workers", two)
        one, alone = flow("one", 1, "--stage", REFIT_STAGES)
        yield line("Refit stages, one worker", one, one / two, "at least 1.7", one / two >= 1.7, alone == metrics)
        two, one = (task_span(folder / each)[0] for each in ("two", "one"))
        yield line("From their first task to their last, two workers", two)
        yield line("The same, one worker", one, one / two, "at least 1.7", one / two >= 1.7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["serial", "workers"])
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_taiwan(folder)
        print_table(["Run", "Seconds", "Ratio to the flow above", "Target", "Met", "Same metrics"], lines(folder, only))


if __name__ == "__main__":
    main()
