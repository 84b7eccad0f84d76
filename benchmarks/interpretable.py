"""The interpretable models against their targets: accuracy, the effects they keep, speed and growth.

Name parts to run only those (accuracy, speed, growth), and tables to score only those.
--full takes five splits and times more tables.
"""

import os
import resource
import subprocess
import sys
import tempfile
import warnings

import _tables as tables
import numpy as np
from _common import print_table, seconds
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


def in_a_new_process(*arguments, cold=False):
    """What `fit_once` prints. A cold process has no compiled code to load."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        command = [sys.executable, __file__, "--fit", *map(str, arguments)]
        return [float(word) for word in subprocess.check_output(command, env=environment, text=True).split()]


def fit_once(family, table):
    """Print the seconds that one fit takes, the imports it needs included, and the peak memory in MB."""
    X, y = (
        tables.friedman(int(table))
        if table.isdigit()
        else train_test_split(*TABLES[table](), test_size=0.2, random_state=0)[::2]
    )

    def fit():
        if family != "default":
            return ours(family, y).fit(X, y)
        from interpret import glassbox

        with warnings.catch_warnings(action="ignore"):
            return getattr(glassbox, "ExplainableBoosting" + kind(y))().fit(X, y)

    print(seconds(fit), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def speed():
    def lines():
        for table in TABLES if FULL else ["Bike sharing"]:
            default = in_a_new_process("default", table)[0]
            for title in ("GAMI-Net", "GAMI-Tree"):
                own = in_a_new_process(FAMILIES[title], table, cold=True)[0]
                yield [table, title, own, default, own / default, "at most 0.5"]

    print_table(
        ["Table", "Model", "Seconds, compilation included", "InterpretML's default EBM", "Ratio", "Target"], lines()
    )


def growth():
    def lines():
        for title, family in (
            FAMILIES | OTHERS if FULL else {t: FAMILIES[t] for t in ("GAMI-Net", "GAMI-Tree")}
        ).items():
            small, large = (in_a_new_process(family, rows) for rows in (100_000, 1_000_000))
            yield [
                title,
                small[0],
                large[0],
                large[0] / small[0],
                small[1],
                large[1],
                large[1] / small[1],
                "at most 10",
            ]

    print_table(
        ["Friedman 1", "Seconds, 100,000 rows", "1,000,000", "Ratio", "Peak MB", "1,000,000", "Ratio", "Target"],
        lines(),
    )


if __name__ == "__main__":
    if "--fit" in sys.argv:
        fit_once(*sys.argv[2:])
    else:
        parts = [accuracy, speed, growth]
        for part in [part for part in parts if part.__name__ in sys.argv] or parts:
            part()
