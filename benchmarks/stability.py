"""Generalization, uncertainty, robustness and GDF against known answers. Every run depends on its seed alone.

python benchmarks/stability.py                 every study
python benchmarks/stability.py ridge speed     some of them; --full has five times the runs
"""

import argparse
import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import _steadiness as runs  # noqa: E402
import numpy as np  # noqa: E402
from _common import TAIWAN_TARGET, print_table, seconds, taiwan  # noqa: E402
from joblib import Parallel, delayed  # noqa: E402

import secondline as sl  # noqa: E402


def coverage(repeat):
    found = repeat(runs.coverage_run, 200)
    for method in sorted({method for run in found for method in run}):
        values = [run[method] for run in found if method in run]
        error = np.std(values) / np.sqrt(len(values))
        target = "none" if method == "quantile" else "90% ± 1 point"
        yield f"Mean coverage: {method}", len(values), f"{np.mean(values):.2%} ± {error:.2%}", target
    gaps = repeat(runs.mapie_run, 20)
    yield "Rows whose interval or set differs from MAPIE's", len(gaps), f"{np.mean(gaps):.2%}", "0"


def ridge(repeat):
    errors, refits, covered = np.array(repeat(runs.ridge_run, 40)).T
    yield "GDF of ridge against its trace: largest error", len(errors), f"{np.abs(errors).max():.1%}", "within 10%"
    yield "The same: mean error, median refits", len(errors), f"{errors.mean():+.1%}, {np.median(refits):.0f}", ""
    yield "The same: within two standard errors", len(errors), f"{covered.mean():.0%}", "about 95%"


def arppv(repeat):
    errors = np.abs(repeat(runs.arppv_run, 40))
    yield (
        "ArPPV of a linear model against its closed form: largest error",
        len(errors),
        f"{errors.max():.1%}",
        "within 3%",
    )


def sound(repeat):
    found = repeat(runs.sound_run, 200)
    for seed, allegations in enumerate(found):
        if allegations:
            yield f"Seed {seed}", 1, allegations, ""
    yield (
        "Sound models with an allegation in these stages",
        len(found),
        f"{np.mean(list(map(bool, found))):.1%}",
        "≤ 0.7%",
    )


def planted(repeat):
    for title, run in (
        ("Boosting on an outlying cluster: poor_extrapolation", runs.cluster_run),
        ("Overfitted boosting: instability", runs.overfit_run),
        ("A later sample with 1.3 times the noise: undercoverage", runs.noisier_run),
    ):
        found = repeat(run, 20)
        yield title, len(found), f"{np.mean(found):.0%}", "≥ 95%"


def speed(repeat):
    from xgboost import XGBClassifier

    train, test, booster = taiwan()
    inputs = list(booster.feature_names_in_)
    other = XGBClassifier(n_estimators=300, n_jobs=1).fit(train[inputs], train[TAIWAN_TARGET])
    X = test[inputs].astype(float)
    spread = X.std().to_numpy()
    for name, model in (("LightGBM", booster.set_params(n_jobs=1)), ("XGBoost", other)):

        def loop(model=model):
            rng, before, total = np.random.default_rng(0), model.predict_proba(X)[:, 1], 0
            for _ in range(100):
                total += (model.predict_proba(X + 0.02 * spread * rng.normal(size=X.shape))[:, 1] - before) ** 2
            return np.sqrt(total / 100)

        ours = seconds(lambda model=model: sl.perturbation_stability(model, X), repeats=2)
        yield (
            f"Perturbing 300 {name} trees, against a loop over predict",
            1,
            f"{seconds(loop) / ours:.1f}× faster",
            "3×",
        )


STUDIES = {study.__name__: study for study in (coverage, ridge, arppv, sound, planted, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(STUDIES))
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()

    def repeat(run, count):
        return Parallel(given.jobs)(delayed(run)(seed) for seed in range(count * (5 if given.full else 1)))

    lines = (line for name in given.studies or STUDIES for line in STUDIES[name](repeat))
    print_table(["Measure", "Runs", "Measured", "Target"], lines)
