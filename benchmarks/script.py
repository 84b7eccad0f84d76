"""A default validation of the Taiwan model against a script of scikit-learn, shap, MAPIE and Evidently.

The script uses both cores and each library's fastest exact method, and refits no model more often than secondline
does. It covers less: no intervals or tests, no search for causes, no ALE, LIME or surrogates, no worst cases, no
tracking and no report. Both sides are whole processes, timed from an empty folder.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from _common import COMMAND, TAIWAN_TARGET, print_table, write_taiwan
from _evidently import evidently_seconds


def tuned_benchmarks(X, y):
    """The same five models, with a search of the same size on one validation split."""
    from lightgbm import LGBMClassifier, early_stopping
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss
    from sklearn.model_selection import GridSearchCV, ShuffleSplit, train_test_split
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import QuantileTransformer, StandardScaler
    from xgboost import XGBClassifier

    def search(estimator, grid):
        split = ShuffleSplit(1, test_size=0.2, random_state=0)
        return GridSearchCV(estimator, grid, scoring="neg_log_loss", cv=split, n_jobs=2).fit(X, y).best_estimator_

    X_fit, X_stop, y_fit, y_stop = train_test_split(X, y, test_size=0.2, random_state=0)
    boosting = {"n_estimators": 1500, "learning_rate": 0.06, "subsample": 0.8, "colsample_bytree": 0.8}
    stopping = {"eval_set": [(X_stop, y_stop)]}
    light = [
        LGBMClassifier(num_leaves=leaves, subsample_freq=1, verbose=-1, **boosting).fit(
            X_fit, y_fit, callbacks=[early_stopping(30, verbose=False)], **stopping
        )
        for leaves in (4, 12, 31, 80)
    ]
    extreme = [
        XGBClassifier(max_depth=depth, early_stopping_rounds=30, **boosting).fit(X_fit, y_fit, verbose=0, **stopping)
        for depth in (2, 4, 6, 8)
    ]
    light, extreme = (min(fits, key=lambda m: log_loss(y_stop, m.predict_proba(X_stop))) for fits in (light, extreme))
    forest = search(RandomForestClassifier(24), {"min_samples_leaf": [30, 10], "max_features": ["sqrt", 0.5]})
    network = MLPClassifier((64, 32), batch_size=256, learning_rate_init=0.002, early_stopping=True)
    return {
        "linear": search(
            make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [100, 1, 0.1, 0.01, 1e-3]}
        ),
        "forest": forest.set_params(n_estimators=100, n_jobs=2).fit(X, y),
        "lightgbm": light.set_params(n_estimators=light.best_iteration_).fit(X, y),
        "xgboost": extreme.set_params(n_estimators=extreme.best_iteration + 1, early_stopping_rounds=None).fit(X, y),
        "network": search(
            make_pipeline(QuantileTransformer(n_quantiles=100), StandardScaler(), network),
            {"mlpclassifier__alpha": [0.01, 0.1, 0.3]},
        ),
    }


def explain(model, X, X_test, y_test):
    """Curves on all test rows. H for all pairs on all rows is out of reach, so it takes ten pairs on 500 rows."""
    import shap
    from sklearn.inspection import partial_dependence, permutation_importance

    importance = permutation_importance(model, X_test, y_test, scoring="neg_log_loss", n_repeats=5, random_state=0)
    for name in X_test:
        partial_dependence(model, X_test, [name], grid_resolution=20, kind="both")
    leading = X.columns[np.argsort(-importance.importances_mean)]
    for pair in itertools.combinations(leading[:5], 2):
        partial_dependence(model, X_test[:500], pair, grid_resolution=20)
    shap.TreeExplainer(model, X[:100], feature_perturbation="interventional").shap_values(
        X_test[:1000], check_additivity=False
    )
    return leading


def refit_studies(models, X, y, leading, rng):
    """Cluster, tail and random hold-outs, and label flips for GDF, as single-threaded fits on both cores."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import scale

    clusters = KMeans(5, random_state=0).fit_predict(scale(X))
    held_out = [*(clusters == k for k in range(5)), *(rng.random(len(X)) < share for share in (0.05, 0.2, 0.4))]
    tails = [X[name].rank(pct=True, ascending=up, method="first") > 0.9 for name in leading for up in (True, False)]
    fits = []
    for name, estimator in models.items():
        extrapolates = name in ("model", "linear", "network")
        fits += [(estimator, X[~held], y[~held], X[held]) for held in held_out + tails * extrapolates]
        flips = {"forest": 3, "lightgbm": 8, "xgboost": 8}.get(name, 10)
        fits += [(estimator, X, np.where(rng.random(len(X)) < 0.05, 1 - y, y), X) for _ in range(flips)]
    joblib.Parallel(2)(joblib.delayed(refit)(*each) for each in fits)


def refit(estimator, X, y, scored):
    from sklearn.base import clone

    fresh = clone(estimator)
    return fresh.set_params(**{"n_jobs": 1} if "n_jobs" in fresh.get_params() else {}).fit(X, y).predict_proba(scored)


def script(folder):
    from lightgbm import LGBMRegressor
    from mapie.classification import SplitConformalClassifier
    from sklearn import metrics
    from sklearn.model_selection import cross_val_predict
    from sklearn.tree import DecisionTreeRegressor

    rng = np.random.default_rng(0)
    train, test = (pd.read_csv(folder / f"{name}.csv").drop(columns="ID") for name in ("train", "test"))
    y, y_test = train.pop(TAIWAN_TARGET), test.pop(TAIWAN_TARGET)
    X, X_test, model = train.astype(float), test.astype(float), joblib.load(folder / "model.joblib")
    scored = [rows.assign(y=truth, score=model.predict_proba(rows)[:, 1]) for rows, truth in ((X, y), (X_test, y_test))]
    reports = ["DataSummaryPreset", "DataDriftPreset", "ClassificationPreset"]
    evidently_seconds(reports, *scored, target="y", score="score", warm=False)
    benchmarks = tuned_benchmarks(X, y)
    scores = (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss, metrics.brier_score_loss)
    for estimator in (model, *benchmarks.values()):
        predicted = estimator.predict_proba(X_test)[:, 1]
        print([score(y_test, predicted) for score in scores])
        for budget in (0.01, 0.02, 0.05, 0.1):
            rows = pd.concat([X_test[:1000]] * 100)
            estimator.predict_proba(rows + budget * X.std().to_numpy() * rng.normal(size=rows.shape))
    residual = y_test - model.predict_proba(X_test)[:, 1]
    cross_val_predict(LGBMRegressor(verbose=-1), X_test, residual)
    DecisionTreeRegressor(max_depth=4).fit(X_test, residual.abs())
    conformal = SplitConformalClassifier(model, confidence_level=0.9, prefit=True)
    conformal.conformalize(X_test[:3000], y_test[:3000]).predict_set(X_test[3000:])
    leading = explain(model, X, X_test, y_test)
    refit_studies({"model": model} | benchmarks, X, y, leading[:3], rng)


def whole_process(folder, *arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        theirs = whole_process(folder, Path(__file__).resolve(), write_taiwan(folder).parent)
        ours = whole_process(folder, *COMMAND[1:], "run", "plan.yaml")
    print_table(["Script, s", "secondline, s", "Ratio", "Target"], [(theirs, ours, theirs / ours, "2")])


if __name__ == "__main__":
    script(Path(sys.argv[1])) if sys.argv[1:] else main()
