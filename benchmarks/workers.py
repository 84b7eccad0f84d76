"""An estimate of what more workers would give, from one measured run on one worker.

The run's own schedule and priorities are replayed with each task's measured seconds, so the graph is the real one,
rounds of refits included. It assumes a core for each worker and one for the servers, tasks that are no slower side
by side, and workers that start at no extra cost.
"""

import argparse
import heapq
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import yaml
from _common import COMMAND, print_table, task_span, write_taiwan
from _studies import MODELS, SHAPES, study

from secondline.charts import still
from secondline.checks.schedule import Schedule
from secondline.checks.step import Check
from secondline.pipeline.dispatch import Dispatcher
from secondline.pipeline.priority import Priorities
from secondline.pipeline.request import Request
from secondline.pipeline.validation import prepare
from secondline.pipeline.workspace import Workspace
from secondline.report.drawing import draw

WORKERS = (1, 2, 8, 32, 128)


@dataclass
class Measured:
    dispatcher: Dispatcher
    """With every task's value and receipt."""
    seconds: float
    fixed: float
    """Before the first task and after the last."""
    per_task: float
    charts: dict[str, float]
    """The seconds that each check's images take. One process draws them all, beside the work."""


def measure(plan):
    folder, start = plan.parent, time.time()
    subprocess.run([*COMMAND, "run", plan.name, "--workers", "1"], cwd=folder, check=True, capture_output=True)
    seconds = time.time() - start
    span, tasks = task_span(folder)
    # They would count as a team's own modules, which are part of every key in the cache.
    del sys.modules["_common"], sys.modules["_studies"]
    request = Request(plan)
    dispatcher = Dispatcher(prepare(request, request.read(), Workspace(folder), date.today()), folder)
    assert not dispatcher.waiting, "A task of the run failed."
    work = sum(receipt.seconds for receipt in dispatcher.schedule.receipts.values())
    per_task = (span - work) / tasks
    return Measured(dispatcher, seconds, seconds - span, per_task, dict(chart_seconds(dispatcher)))


def chart_seconds(dispatcher):
    steps = dispatcher.schedule.steps
    for name, result in dispatcher.outcome().results.items():
        start = time.perf_counter()
        for chart in draw(steps[name], result).charts:
            still.svg(chart.spec)
        yield name, time.perf_counter() - start


def simulate(measured, workers):
    """The seconds until the last task ends, and until the last chart is drawn; and the chain that ends last."""
    real, store = measured.dispatcher.schedule, measured.dispatcher.store
    schedule = Schedule(real.case, real.agenda, store)
    # As in a first run, which knows no earlier times.
    priorities = Priorities(schedule.steps, Path(tempfile.gettempdir(), "no-such-folder", "timings"))
    now, drawn, chain, waiting, running = 0.0, 0.0, (), [], []
    while True:
        while units := schedule.ready():
            waiting += [(unit, chain) for unit in units]
        waiting.sort(key=lambda each: -priorities.of(each[0]))
        while waiting and len(running) < workers:
            unit, before = waiting.pop(0)
            took = store.receipt(unit.address).seconds + measured.per_task
            heapq.heappush(running, (now + took, unit.title, unit, (*before, (unit.title, took))))
        if not running:
            return now, max(now, drawn), chain
        now, _, unit, chain = heapq.heappop(running)
        schedule.finish(unit, store.receipt(unit.address))
        if unit.part is None and isinstance(schedule.steps[unit.step], Check):
            drawn = max(drawn, now) + measured.charts.get(unit.step, 0.0)


def report(measured):
    tasks, charts = measured.dispatcher.reused, sum(measured.charts.values())
    print(
        f"Measured with one worker: {measured.seconds:.1f} s, of which {measured.fixed:.1f} s before the first task "
        f"and after the last. {tasks} tasks, each with {1000 * measured.per_task:.0f} ms of orchestration. "
        f"Charts take {charts:.1f} s beside the work.\n"
    )
    runs = {workers: simulate(measured, workers) for workers in WORKERS}
    one, lag = runs[1][1], runs[1][1] - runs[1][0]
    # The wait for the last charts is in the measured time after the last task too.
    fixed = measured.fixed - lag
    lines = [
        (workers, fixed + end, (fixed + one) / (fixed + end), busy, end - busy, fixed)
        for workers, (busy, end, _) in runs.items()
    ]
    print("An ESTIMATE, from a simulation:\n")
    print_table(["Workers", "Seconds", "Speed-up", "Tasks", "Last charts", "Start and end"], lines)
    shortest, _, chain = simulate(measured, tasks)
    print(f"No number of workers brings the tasks under {shortest:.1f} s, the length of this chain:\n")
    print_table(["Task", "Seconds"], chain)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, help="A simulated study, in place of the Taiwan data.")
    parser.add_argument("--model", choices=MODELS, default="booster")
    parser.add_argument("--benchmarks", nargs="*", help="In place of the default ones.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        plan = study(options.model, options.shape).write(folder) if options.shape else write_taiwan(folder)
        if options.benchmarks is not None:
            plan.write_text(json.dumps(yaml.safe_load(plan.read_text()) | {"benchmarks": options.benchmarks}))
        report(measure(plan))


if __name__ == "__main__":
    main()
