"""The time of every check and shared Resource on one study, in this process.

Name stages or checks to run only those. `--memory` adds each step's peak of new arrays, and slows the run.
"""

import argparse
import tracemalloc
from collections import defaultdict

from _common import print_table, seconds
from _studies import MODELS, SHAPES, study

from secondline.checks.agenda import Agenda
from secondline.checks.execution import execute
from secondline.checks.schedule import Schedule
from secondline.models.benchmarks import DEFAULT_BENCHMARKS


def steps(case, listed=None):
    """For each step that ran: seconds, units, the longest unit, peak bytes if traced, and its status."""
    schedule, spent = Schedule(case, Agenda(listed), {}), defaultdict(list)

    def run(unit):
        schedule.finish(unit, execute(unit, case, schedule.agenda, schedule.store))

    while units := schedule.ready():
        for unit in units:
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            took = seconds(lambda unit=unit: run(unit))
            spent[unit.step].append((took, tracemalloc.get_traced_memory()[1] - before))
    for name, each in spent.items():
        times, peaks = zip(*each, strict=True)
        receipt = schedule.receipts[name]
        yield name, sum(times), len(times), max(times), max(peaks) // 10**6, f"{receipt.status} {receipt.reason}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listed", nargs="*")
    parser.add_argument("--model", choices=MODELS, default="booster")
    parser.add_argument("--shape", choices=SHAPES, default="100k")
    parser.add_argument("--benchmarks", nargs="*", default=DEFAULT_BENCHMARKS)
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    made, cases = study(options.model, options.shape), []
    print(f"Case: {seconds(lambda: cases.append(made.case(benchmarks=options.benchmarks))):.2f} s\n")
    if options.memory:
        tracemalloc.start()
    lines = sorted(steps(cases[0], options.listed or None), key=lambda line: -line[1])
    print_table(["Step", "Seconds", "Units", "Longest unit", "Peak MB", "Status"], lines)
    print(f"In all: {sum(line[1] for line in lines):.1f} s")


if __name__ == "__main__":
    main()
