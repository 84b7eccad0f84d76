"""Do findings name real faults, and only those? Seeded runs on tables whose truth is known.

    python benchmarks/simulation.py                      200 runs of each study
    python benchmarks/simulation.py sound --runs 1000 --stages residuals drift --jobs 2

Every run depends on its seed alone, so `--first SEED --runs 1` repeats one. Each miss is printed with its seed.
"""

import argparse
import os
from collections import defaultdict
from functools import partial

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

from _common import print_table  # noqa: E402
from _worlds import drifted_case, faulty_case, sound_case  # noqa: E402
from joblib import Parallel, delayed  # noqa: E402
from scipy.stats import binomtest  # noqa: E402

import secondline as sl  # noqa: E402


def examined(case, stages, seed):
    """The allegations. A crash ends the study, since it would otherwise count as no false alarm."""
    outcome = sl.examine(case, stages, seed=seed)
    if outcome.crashed:
        raise RuntimeError(
            f"Seed {seed}: {[stage.reason for stage in outcome.stages.values() if stage.status == 'failed']}"
        )
    return [finding for finding in outcome.findings if finding.alleges]


def spelled(findings):
    return "; ".join(f"{f.evidence.check}: {f.kind}({', '.join(f.features)})" for f in findings) or "nothing"


def sound_run(seed, stages=None):
    """Whether the model was accused, the groups that the run belongs to, and what happened."""
    case, world = sound_case(seed)
    found = examined(case, stages, seed)
    return bool(found), [world.task], f"{world.summary}, {len(case.test):,} rows: {spelled(found)}"


def fault_run(seed):
    case, world, name, fault = faulty_case(seed)
    found = examined(case, "residuals", seed)
    right = [finding.identity for finding in found] == [(fault.kind, fault.features)]
    outcome = f"{world.event_rate:.0%} events" if world.task == "binary" else "regression"
    return right, [name, outcome], f"{world.summary}, {name} in {', '.join(fault.features)}: {spelled(found)}"


def drift_run(seed):
    case, world, planted, expected = drifted_case(seed)
    found = examined(case, "drift", seed)
    setting = f"{case.model.description}, {len(case.samples)} samples"
    return (
        {finding.kind for finding in found} == expected,
        [planted],
        f"{world.summary}, {setting}, {planted}: {spelled(found)}",
    )


STUDIES = {
    "sound": (sound_run, "Sound models with any allegation", "at most 5%"),
    "faults": (fault_run, "Planted faults named with the right kind and features, and nothing else", "at least 95%"),
    "drift": (drift_run, "Covariate and concept drift told apart", "at least 95%"),
}


def lines_of(study, seeds, stages, jobs):
    run, title, target = STUDIES[study]
    run, wanted = (partial(run, stages=stages), False) if study == "sound" else (run, True)
    hits, groups = [], defaultdict(list)
    runs = Parallel(jobs, return_as="generator")(delayed(run)(seed) for seed in seeds)
    for seed, (hit, names, story) in zip(seeds, runs, strict=True):
        hits.append(hit)
        for name in names:
            groups[name].append(hit)
        if hit != wanted:
            print(f"- {study}, seed {seed}: {story}", flush=True)
    met = sum(hit != wanted for hit in hits) <= 0.05 * len(hits)
    title += f", over {', '.join(stages or ['all stages'])}" if study == "sound" else ""
    yield title, *_rate(hits), target, "yes" if met else "NO"
    for name in sorted(groups):
        yield f"… {name}", *_rate(groups[name]), "", ""


def _rate(hits):
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return len(hits), f"{sum(hits) / len(hits):.1%}", f"{low:.1%} to {high:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; all by default")
    parser.add_argument("--runs", type=int, default=200, help="runs of each study")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--stages", nargs="+", help="the stages that sound models face; all by default")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    given = parser.parse_args()
    if unknown := set(given.studies) - set(STUDIES):
        parser.error(f"there is no study called {', '.join(unknown)}")
    seeds = range(given.first, given.first + given.runs)
    lines = [line for study in given.studies or STUDIES for line in lines_of(study, seeds, given.stages, given.jobs)]
    print()
    print_table(["Measure", "Runs", "Rate", "95% interval", "Target", "Met"], lines)


if __name__ == "__main__":
    main()
