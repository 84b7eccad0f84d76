"""The interpretable models against their targets: accuracy, the effects they keep, speed and growth.

Name parts to run only those (accuracy, speed, growth), and tables or shapes (1k, 100k, 1M, wide) to use only those.
--full takes five splits and times more tables.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import warnings

import _tables as tables
import numpy as np
from _common import print_table, seconds
from _studies import MONOTONE, SHAPES, study
from joblib import Parallel, delayed
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

from secondline import models

FULL = "--full" in sys.argv
TABLES = {"Friedman 1": tables.friedman, "Bike sharing": tables.bike, **tables.OPEN, **tables.UNTUNED}
FAMILIES = {"EBM": "EBM", "GAMI-Net": "GAMINet", "GAMI-Tree": "GAMITree"}
OTHERS = {"xNN": "XNN", "Free network": "MonotoneNet"}
FIXED_TARGETS = {"Friedman 1": {"GAMI-Net": 0.999, "GAMI-Tree": 0.997}, "Bike sharing": {"EBM": 0.9, "GAMI-Net": 0.9}}
XGBOOST_RATES, ALLOWANCE = (0.1, 0.3), 0.002
FRIEDMAN_TERMS = [("x0",), ("x1",), ("x2",), ("x3",), ("x4",), ("x0", "x1")]


def kind(y):
    return "Classifier" if y.nunique() == 2 else "Regressor"


def ours(family, y, **settings):
    return getattr(models, family + kind(y))(**{"random_state": 0} | settings)


def one_split(table, seed):
    """Each model's test R² or AUC, and the effects that the pruned ones kept."""
    import xgboost

    X, X_test, y, y_test = train_test_split(*TABLES[table](), test_size=0.2, random_state=seed)
    rivals = {title: ours(family, y, random_state=seed) for title, family in (FAMILIES | OTHERS).items()}
    for rate in XGBOOST_RATES:
        settings = {"n_estimators": 600, "max_depth": 2, "learning_rate": rate, "enable_categorical": True, "n_jobs": 1}
        rivals[rate] = getattr(xgboost, "XGB" + kind(y))(**settings)
    scores = {}
    for title, model in rivals.items():
        model.fit(X, y)
        classifies = kind(y) == "Classifier"
        scores[title] = (
            roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
            if classifies
            else r2_score(y_test, model.predict(X_test))
        )
    return scores, {title: rivals[title].terms() for title in ("GAMI-Net", "GAMI-Tree")}


def accuracy():
    splits, kept = int(os.environ.get("SPLITS", 5 if FULL else 2)), []

    def lines():
        with Parallel(int(os.environ.get("JOBS", -1))) as parallel:
            for table in [word for word in sys.argv if word in TABLES] or TABLES:
                results = parallel(delayed(one_split)(table, seed) for seed in range(splits))
                mean = {title: np.mean([scores[title] for scores, _ in results]) for title in results[0][0]}
                bar = max(mean[rate] for rate in XGBOOST_RATES) - ALLOWANCE
                targets = FIXED_TARGETS.get(table, dict.fromkeys(FAMILIES, bar))
                missed = [title for title, target in targets.items() if mean[title] < target]
                stated = (
                    ", ".join(f"{title} {target}" for title, target in targets.items())
                    if table in FIXED_TARGETS
                    else f"{bar:.4f}"
                )
                kept.extend(terms for _, terms in results if table == "Friedman 1")
                name = table + " (untuned)" * (table in tables.UNTUNED)
                yield [name, *(f"{value:.4f}" for value in mean.values()), stated, ", ".join(missed) or "none"]

    print(f"Mean test R² or AUC over {splits} random 80/20 splits. The bar is the better XGBoost less {ALLOWANCE}.\n")
    baselines = [f"XGBoost, rate {rate}" for rate in XGBOOST_RATES]
    print_table(["Table", *FAMILIES, *OTHERS, *baselines, "Target", "Missed by"], lines())
    if not kept:
        return
    print_table(
        ["Friedman 1", "Splits with exactly the five true features and the true pair", "Target"],
        ([title, sum(terms[title] == FRIEDMAN_TERMS for terms in kept), splits] for title in kept[0]),
    )


def in_a_new_process(*arguments):
    """The seconds that `fit_once` prints. The process has no compiled code to load."""
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, __file__, "--fit", *arguments]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": empty}, text=True))


def fit_once(family, table):
    """Print the seconds that one fit takes, the imports it needs included."""
    X, y = train_test_split(*TABLES[table](), test_size=0.2, random_state=0)[::2]

    def fit():
        if family != "default":
            return ours(family, y).fit(X, y)
        from interpret import glassbox

        with warnings.catch_warnings(action="ignore"):
            return getattr(glassbox, "ExplainableBoosting" + kind(y))().fit(X, y)

    print(seconds(fit))


def speed():
    def lines():
        for table in TABLES if FULL else ["Bike sharing"]:
            default = in_a_new_process("default", table)
            for title in ("GAMI-Net", "GAMI-Tree"):
                own = in_a_new_process(FAMILIES[title], table)
                yield [table, title, own, default, own / default, "at most 0.5"]

    print_table(
        ["Table", "Model", "Seconds, compilation included", "InterpretML's default EBM", "Ratio", "Target"], lines()
    )


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measured_fit(family, X, y, X_test, results):
    start = peak_megabytes()
    model = ours(family, y, **({"monotone": MONOTONE} if family == "MonotoneNet" else {}))
    fitting = seconds(lambda: model.fit(X, y))
    results.put((fitting, seconds(lambda: model.predict_proba(X_test)), peak_megabytes() - start))


def growth():
    """Each fit runs in a fork, which has the data and the compiled code, and a peak of memory of its own."""
    families = FAMILIES | {"xNN": "XNN", "Monotone network": "MonotoneNet"}
    forks, fits = multiprocessing.get_context("fork"), {}

    def lines():
        for shape in [word for word in sys.argv if word in SHAPES] or ["1k", "100k", "1M", "wide"]:
            made = study("function", shape)
            X, y, X_test = made.train[made.inputs], made.train["bad"], made.test[made.inputs]
            for title, family in families.items():
                ours(family, y, **({"bags": 1} if title in FAMILIES else {})).fit(X.iloc[:100, :3], y[:100])
                results = forks.SimpleQueue()
                fork = forks.Process(target=measured_fit, args=(family, X, y, X_test, results))
                fork.start()
                fork.join()
                if fork.exitcode:
                    sys.exit(f"{title} failed on {shape}.")
                fits[title, shape], predicting, megabytes = results.get()
                yield [title, shape, fits[title, shape], predicting, round(megabytes)]

    print_table(["Model", "Shape", "Fit on four fifths, s", "Predict a fifth, s", "Peak MB beyond the data"], lines())
    both = [title for title in families if {(title, "100k"), (title, "1M")} <= set(fits)]
    ratios = ([title, fits[title, "1M"] / fits[title, "100k"], "at most 10"] for title in both)
    print_table(["Model", "Time of a fit, 1M over 100k", "Target"], ratios)


if __name__ == "__main__":
    if "--fit" in sys.argv:
        fit_once(*sys.argv[2:])
    else:
        parts = [accuracy, speed, growth]
        for part in [part for part in parts if part.__name__ in sys.argv] or parts:
            part()
