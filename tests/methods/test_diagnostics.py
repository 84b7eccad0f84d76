"""Known answers for the diagnostics of the workshop, beyond those in tests/checks."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, ndtri
from scipy.stats import kurtosis, skew
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.stats.stattools import durbin_watson
from support.running import examine
from support.steadiness import split_case

import secondline as sl


def rows(count, error=lambda X, noise: noise, seed=0):
    """Outcomes around `line`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc"))
    return X.assign(y=line(X) + error(X, rng.normal(size=count)))


def line(X):
    return X["a"] - 2 * X["b"]


def result_of(check, frame, **roles):
    return examine(sl.Case(line, test=frame, target="y", **roles), check).results[check]


def test_the_residual_model_recovers_the_share_and_the_size_of_a_missed_product():
    result = result_of("residuals.booster", rows(8000, lambda X, noise: noise + np.sign(X["b"]) * np.tanh(9 * X["c"])))
    variance = 1 - 2 / 9 / np.sqrt(2 * np.pi)
    assert result.metrics["booster.gain"].value == pytest.approx(variance / (1 + variance), abs=0.05)
    strongest = result.tables["interactions"].iloc[0]
    assert {strongest["feature_a"], strongest["feature_b"]} == {"b", "c"}
    assert strongest["h_unscaled"] == pytest.approx(np.sqrt(variance), rel=0.15)


def test_the_residual_trees_worst_leaf_is_the_noisy_corner():
    def corner(X, noise):
        return noise * np.where((X["a"] > 0) & (X["c"] > 0.5), 5, 1)

    frame = rows(6000, corner).assign(c=lambda X: (X["c"] > 0.5) * 1)
    settings = {"residuals.tree": {"depth": 2}}
    outcome = examine(sl.Case(line, test=frame, target="y"), "residuals.tree", **settings)
    worst, *others = outcome.results["residuals.tree"].tables["leaves"].to_dict("records")
    assert "a > " in worst["rule"] and "c > 0" in worst["rule"]
    assert worst["rows"] / 3000 == pytest.approx(0.154, abs=0.02)
    assert worst["mean_absolute_residual"] == pytest.approx(5 * np.sqrt(2 / np.pi), rel=0.1)
    assert max(each["mean_absolute_residual"] for each in others) < 1


def test_psi_of_the_largest_residuals_follows_its_formula():
    level = np.random.default_rng(1).choice(list("pqr"), 4000)
    frame = rows(4000, lambda X, noise: noise * np.where(level == "p", 1.5, 1)).assign(level=level)
    top = (frame["y"] - line(frame)).abs().rank(ascending=False) <= 200
    worst, rest = (frame["level"][each].value_counts(normalize=True) for each in (top, ~top))
    found = result_of("residuals.largest", frame).tables["psi"].iloc[0]
    assert found["feature"] == "level"
    assert found["psi"] == pytest.approx(((worst - rest) * np.log(worst / rest)).sum(), rel=0.03)


def test_residual_plots_show_a_missed_parabola_and_its_skew():
    frame = rows(6000, lambda X, noise: X["c"] ** 2 + noise / 10)
    result, residuals = result_of("residuals.plots", frame), frame["y"] - line(frame)
    along = result.tables["profiles"].query("feature == 'c'")[1:-1]
    assert along["residual"].to_numpy() == pytest.approx(along["at"].to_numpy() ** 2, abs=0.05)
    assert result.metrics["plots.skewness"] == pytest.approx(skew(residuals))
    assert result.metrics["plots.excess_kurtosis"] == pytest.approx(kurtosis(residuals))


def test_the_qq_plot_of_uniform_noise_has_its_closed_form():
    table = result_of("residuals.plots", rows(6000, lambda X, noise: ndtr(noise))).tables["qq"]
    expected = (ndtr(table["normal_quantile"]) - 0.5) * np.sqrt(12)
    assert table["residual_quantile"].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.06)


def test_unequal_variance_is_the_ratio_of_the_true_deviations():
    level = np.random.default_rng(1).choice(list("pqr"), 6000)
    frame = rows(6000, lambda X, noise: noise * pd.Series(level).map({"p": 1, "q": 2, "r": 3})).assign(level=level)
    found = result_of("residuals.variance", frame).tables["variance"].iloc[0]
    assert found[["feature", "noisiest", "calmest"]].tolist() == ["level", "r", "p"]
    assert found["ratio"] == pytest.approx(3, rel=0.06)


def test_durbin_watson_equals_statsmodels():
    frame = rows(2000, lambda X, noise: noise + 0.6 * np.roll(noise, 1))
    result = result_of("residuals.over_time", frame.assign(day=pd.date_range("2020", periods=2000)), time="day")
    assert result.metrics["over_time.durbin_watson"] == pytest.approx(durbin_watson(frame["y"] - line(frame)), abs=0.02)


def test_the_train_test_gap_is_that_of_the_two_losses():
    case = split_case(KNeighborsRegressor(2), rows(3000))
    train, test = (np.mean((each.y - case.predictions[each.name]) ** 2) for each in (case.train, case.test))
    metrics = examine(case, "residuals.overfitting").metrics
    assert metrics["residuals.overfitting.gap"] == pytest.approx(1 - train / test, abs=0.01)


def test_a_tail_hold_out_equals_a_refit_without_the_tail():
    frame = rows(4000, lambda X, noise: noise + X["b"] ** 2)
    case, (train, test) = split_case(LinearRegression(), frame), (frame[:2000], frame[2000:])
    table = examine(case, "generalization.tails").results["generalization.tails"].tables["hold_outs"]
    expected = []
    for sign in (1, -1):
        cut = (sign * train["b"]).quantile(0.9)
        kept, tail = train[sign * train["b"] <= cut], test[sign * test["b"] > cut]
        refit = LinearRegression().fit(kept[list("abc")], kept["y"])
        expected.append(((tail["y"] - refit.predict(tail[list("abc")])) ** 2).mean())
    assert sorted(table["unseen"].nlargest(2)) == pytest.approx(sorted(expected), rel=0.02)


def test_quantile_regression_and_cqr_have_the_true_widths():
    def uneven(X, noise):
        return noise * np.where(X["c"] > 0, 3, 1)

    test = rows(4000, uneven)
    result = result_of("uncertainty.coverage", test, train=rows(6000, uneven, seed=1))
    table = result.row_tables["test"]
    noisy = test["c"].to_numpy()[table["row"]] > 0
    for method in ("quantile", "cqr"):
        width = table[f"{method}_upper"] - table[f"{method}_lower"]
        assert [width[noisy].mean(), width[~noisy].mean()] == pytest.approx(
            2 * ndtri(0.95) * np.array([3, 1]), rel=0.12
        )


def test_roauc_of_a_logistic_model_has_its_closed_form():
    frame = rows(1600).assign(y=lambda X: (X["y"] > 0) * 1)
    model = LogisticRegression()
    case, X = split_case(model, frame), frame[list("abc")]
    settings = {"robustness.perturbation": {"budget": 0.2}}
    metrics = examine(case, "robustness.worst_case", **settings).metrics
    reach, y = 0.2 * np.abs(model.coef_[0]) @ X[:800].std(), frame["y"][800:]
    worst = expit(model.decision_function(X[800:]) + reach * (1 - 2 * y))
    assert metrics["robustness.roauc"] == pytest.approx(roc_auc_score(y, worst), abs=1e-3)
    assert metrics["robustness.roauc"] < metrics["robustness.roauc_unperturbed"] - 0.05


def test_summaries_of_the_changes_are_those_of_a_normal():
    case = split_case(line, rows(600))
    settings = {"robustness.perturbation": {"budgets": [], "repeats": 400}}
    (found,) = examine(case, "robustness.budgets", **settings).results["robustness.budgets"].tables["summaries"].iloc
    sd = 0.02 * np.linalg.norm([1, 2] * case.train.matrix(case.model.schema)[:, :2].std(axis=0))
    # The expected largest of 400 absolute normals is that of 800 normals.
    expected = {"median": 1, "mean_change": np.sqrt(2 / np.pi), "iqr": 2 * ndtri(0.75), "largest_change": 3.18}
    expected |= {"median_change": ndtri(0.75), "p90_change": ndtri(0.95), "sd_change": 1}
    assert (found[list(expected)] / sd).to_dict() == pytest.approx(expected, rel=0.03)
