from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from support.running import allegations, examine
from support.steadiness import split_case
from xgboost import XGBRegressor

import secondline as sl
from secondline.api.inputs import as_model
from secondline.checks.robustness.extremes import extremes
from secondline.explain.predictor import Predictor
from secondline.stats.perturbation import Perturber

QUICK = {"robustness.perturbation": {"repeats": 30, "budgets": []}}


def rows(mean, count=4000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc"))
    return frame.assign(y=mean(frame) + rng.normal(size=count))


def plane(frame):
    return 3 * frame["a"] + 4 * frame["b"]


def test_figures_of_a_linear_model_have_their_closed_forms():
    frame = rows(plane, 2000)
    case = split_case(LinearRegression(), frame, benchmarks=["linear"])
    outcome = examine(case, "robustness")
    metrics, moves = outcome.metrics, 0.02 * np.abs(case.model.source.coef_) * frame[:1000][list("abc")].std()
    assert metrics["robustness.arppv"] == pytest.approx(np.linalg.norm(moves), rel=0.02)
    assert metrics["robustness.benchmark.linear.arppv"] == pytest.approx(metrics["robustness.arppv"], rel=0.01)
    assert metrics["robustness.feature.b.arppv"] == pytest.approx(moves["b"], rel=0.02)
    errors = np.abs(case.test.y - case.predictions["test"])
    assert metrics["robustness.perturbed_loss"] == pytest.approx((errors**2).mean() + (moves**2).sum(), rel=0.003)
    assert metrics["robustness.romse"] == pytest.approx(((errors + moves.sum()) ** 2).mean(), rel=0.002)
    assert set(outcome.results["robustness.worst_case"].tables["worst_case"]["status"]) == {"exact"}
    assert not outcome.findings


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(n_estimators=25, n_jobs=1, verbose=-1, max_bin=31),
        XGBRegressor(n_estimators=15, max_depth=4, n_jobs=1, max_bin=32),
        RandomForestRegressor(3, max_depth=5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_extremes_of_trees_equal_brute_force(model):
    frame = rows(lambda f: np.sin(2 * f["a"]) * f["b"] + f["c"], 500)
    inputs = frame[list("abc")].mask(np.random.default_rng(1).random((500, 3)) < 0.1)
    adapted, X, _ = as_model(model.fit(inputs, frame["y"]), inputs)
    predictor = Predictor(adapted, X)
    X, aim = X[:20], np.resize([1.0, -1.0], 20)
    low, high = box = Perturber(adapted.schema, inputs.to_numpy()).box(X, 0.3)
    exact, hurried = (extremes(predictor, X, box, aim, steps, None) for steps in (10**6, 1))
    for row, sign in enumerate(aim):
        cuts = predictor.forest.grid.thresholds
        axes = [[*at[(at > lo) & (at < hi)], lo, hi] for at, lo, hi in zip(cuts, low[row], high[row], strict=True)]
        truth = (sign * adapted.predict(np.array(list(product(*axes))))).max()
        assert sign * exact.reached[row] == pytest.approx(truth, abs=1e-5)
        assert sign * hurried.reached[row] - 1e-5 <= truth <= sign * hurried.limit[row] + 1e-5
    assert exact.exact.all()
    assert not hurried.exact.all()


def test_a_search_is_called_a_bound_and_never_beats_the_exact_worst_case():
    frame = rows(plane, 1000).assign(y=lambda f: (f["y"] > 0) * 1)
    model = LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1)
    case = split_case(model, frame)
    searched = split_case(lambda X: model.predict_proba(X)[:, 1], frame)
    exact, bound = (examine(c, "robustness.worst_case").results["robustness.worst_case"] for c in (case, searched))
    assert exact.metrics["roauc_unperturbed"] == pytest.approx(roc_auc_score(case.test.y, case.predictions["test"]))
    assert exact.metrics["roauc"] - 1e-12 <= bound.metrics["roauc"] < exact.metrics["roauc_unperturbed"]
    assert set(bound.tables["worst_case"]["status"]) == {"at least this bad"}


def cliff(frame):
    return frame["b"] + 5 * np.tanh(8 * (frame["a"] - 1))


def test_a_real_cliff_is_located_and_only_observed():
    (finding,) = examine(split_case(cliff, rows(cliff)), "robustness.instability", **QUICK).findings
    assert (finding.kind, finding.severity, finding.features) == ("sensitive_region", "info", ("a",))
    assert "real sensitivity" in finding.sentence


def test_a_wiggle_that_the_outcomes_lack_is_named_and_sized():
    case = split_case(lambda f: plane(f) + 0.6 * np.sin(60 * f["c"]), rows(plane, 8000))
    outcome = examine(case, "robustness.instability", **QUICK)
    assert allegations(outcome) == {("instability", ("c",))}
    noise = outcome.results["robustness.instability"].tables["fitted_noise"].set_index("moved")["noise_share"]
    assert noise[["a", "b", "c"]].tolist() == pytest.approx([0, 0, 1], abs=0.3)
    # The wiggle is 0.18 of 1.18, of which an average over eight draws removes eight ninths.
    assert outcome.metrics["robustness.smoothing_gain"] == pytest.approx(0.135, abs=0.03)


def test_a_misspelt_feature_stops_the_run_at_once():
    with pytest.raises(sl.BadInput, match="no input 'd'"):
        examine(split_case(plane, rows(plane, 100)), "robustness", **{"robustness.perturbation": {"features": "d"}})
