"""The explanation functions against the fastest peers, on the same cores and after compilation.

Both sides start from the fitted model, so its conversion is timed. `--full` runs the other shapes with larger
models. Name shapes to run only those: `python benchmarks/explanation.py xgboost network`.
Needs shap and woodelf-explainer.
"""

import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from itertools import combinations

import numpy as np
import pandas as pd
import shap
from _common import print_table, seconds
from lightgbm import LGBMRegressor
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from woodelf.pdp import woodelf_pdp, woodelf_pdp_joint
from xgboost import XGBRegressor

import secondline as sl
from secondline.core.cores import threads

GRID, REPEATS = 20, 5
FULL = "--full" in sys.argv
TARGETS = {"Partial dependence": 10, "H for all pairs": 10, "Baseline SHAP": 2, "Permutation importance": 5}


def simulated(rows, width, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, width)).astype(np.float32).astype(float)).add_prefix("x")
    mains = X.to_numpy() @ (0.8 ** np.linspace(0, 20, width))
    return X, mains + X["x0"] * X["x1"] + np.sin(2 * X["x2"]) + X["x3"] ** 2 + rng.normal(size=rows)


def booster(trees=300):
    return XGBRegressor(n_estimators=trees, max_depth=6, learning_rate=0.05, n_jobs=threads())


def by_scikit_learn(model, X, subsets, grid):
    for subset in subsets:
        inspection.partial_dependence(model, X, subset, grid_resolution=grid, method="brute")


def permutation(model, X, y, repeats=REPEATS):
    scoring = "neg_mean_squared_error"
    return (
        "scikit-learn",
        lambda: sl.permutation_importance(model, X, y, repeats=repeats),
        lambda: inspection.permutation_importance(model, X, y, scoring=scoring, n_repeats=repeats),
    )


def tree_shap(model, X, reference):
    def theirs():
        explainer = shap.TreeExplainer(model, reference, feature_perturbation="interventional")
        return explainer.shap_values(X, check_additivity=False)

    return "shap", lambda: sl.baseline_shap(model, X, reference), theirs


def races_of_boosters(model, X, y, shap_rows=10_000, repeats=REPEATS):
    return {
        "Partial dependence": (
            "Woodelf",
            lambda: sl.partial_dependence(model, X, grid=GRID),
            lambda: woodelf_pdp(model, X, k=GRID, verbose=False),
        ),
        "H for all pairs": (
            "Woodelf",
            lambda: sl.h_statistics(model, X),
            lambda: woodelf_pdp_joint(model, X, k=GRID, verbose=False),
        ),
        "Baseline SHAP": tree_shap(model, X[:shap_rows], X[-1:]),
        "Permutation importance": permutation(model, X, y, repeats),
    }


def tuned(model):
    X, y = simulated(20_000, 20, 0)
    races = races_of_boosters(model.fit(X, y), X, y)
    return races | {"Baseline SHAP, 100 references": tree_shap(model, X[:200], X[-100:])}


def few_rows():
    return races_of_boosters(booster().fit(*simulated(20_000, 20, 0)), *simulated(200, 20, 1))


def many_rows():
    model = booster(300 if FULL else 10).fit(*simulated(20_000, 20, 0))
    return races_of_boosters(model, *simulated(1_000_000, 20, 1), shap_rows=1_000_000, repeats=REPEATS if FULL else 1)


def many_features():
    X, y = simulated(20_000 if FULL else 5000, 300, 0)
    return races_of_boosters(booster(300 if FULL else 60).fit(X, y), X, y, repeats=REPEATS if FULL else 1)


def deep_forest():
    X, y = simulated(20_000 if FULL else 5000, 20, 0)
    model = RandomForestRegressor(100 if FULL else 20, max_features=0.3, n_jobs=threads(), random_state=0).fit(X, y)
    return races_of_any_model(model, X, y) | {"Baseline SHAP": tree_shap(model, X[:10_000], X[-1:])}


def network():
    X, y = simulated(20_000 if FULL else 5000, 20, 0)
    model = MLPRegressor(hidden_layer_sizes=(64, 32), max_iter=20, random_state=0).fit(X, y)
    kernel = (
        "shap, Kernel",
        lambda: sl.baseline_shap(model, X[:50], X[-1:]),
        lambda: shap.KernelExplainer(model.predict, X[-1:]).shap_values(X[:50], nsamples=1104, l1_reg=0, silent=True),
    )
    return races_of_any_model(model, X, y) | {"Baseline SHAP": kernel}


def races_of_any_model(model, X, y):
    """scikit-learn has no H, so it gets as many points of each pair's surface as H needs: one a row."""
    few, some = X[:100], list(X)[:4]
    return {
        "Partial dependence": (
            "scikit-learn",
            lambda: sl.partial_dependence(model, X, grid=GRID),
            lambda: by_scikit_learn(model, X, [[name] for name in X], GRID),
        ),
        "H, 6 pairs on 100 rows": (
            "scikit-learn",
            lambda: sl.h_statistics(model, few, some),
            lambda: by_scikit_learn(model, few, combinations(some, 2), 10),
        ),
        "Permutation importance": permutation(model, X, y),
    }


def lightgbm():
    return LGBMRegressor(n_estimators=300, max_depth=6, num_leaves=64, learning_rate=0.05, verbose=-1, n_jobs=threads())


SHAPES = {
    "xgboost": ("20,000 × 20, XGBoost", lambda: tuned(booster())),
    "lightgbm": ("20,000 × 20, LightGBM", lambda: tuned(lightgbm())),
    "few": ("200 rows", few_rows),
    "many": ("A million rows", many_rows),
    "wide": ("300 features", many_features),
    "forest": ("Deep random forest", deep_forest),
    "network": ("Network", network),
}


def quietly(work):
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return seconds(work)


def lines(names):
    # Let every peer compile and import what it needs.
    X, y = simulated(100, 5, 0)
    for _, *sides in races_of_boosters(booster(2).fit(X, y), X, y).values():
        for side in sides:
            quietly(side)
    for name in names:
        title, build = SHAPES[name]
        for work, (peer, ours, theirs) in build().items():
            own, other = seconds(ours, repeats=2), quietly(theirs)
            target = TARGETS.get(work, 1) if name in ("xgboost", "lightgbm") else 1
            yield (
                title,
                work,
                peer,
                own,
                other,
                f"{other / own:.1f}×",
                f"{target}×",
                "yes" if other / own >= target else "NO",
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = [name for name in sys.argv[1:] if name != "--full"] or list(SHAPES)
    print_table(["Shape", "Work", "Peer", "Ours (s)", "Peer (s)", "Ratio", "Target", "Met"], lines(chosen))
