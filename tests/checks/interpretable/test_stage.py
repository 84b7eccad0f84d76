import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from support.challengers import mixed
from support.running import examine

import secondline as sl
from secondline.checks.catalogue import built_in_checks
from secondline.checks.interpretable.gain import over_the_best
from secondline.core.errors import BadInput
from secondline.models.benchmarks import INTERPRETABLE
from secondline.stats.design import Design

TREE = {"challengers": {"models": "gamitree"}}


def study(truth, rows=3000, noise=1.0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (2 * rows, 4)), columns=list("abcd"))
    frame["y"] = truth(frame) + rng.normal(0, noise, len(frame))
    return {"train": frame[:rows], "test": frame[rows:], "target": "y"}


def additive(X):
    return X["a"] + X["b"] ** 2


def test_observes_that_complexity_buys_nothing_and_names_the_shape_at_fault():
    case = sl.Case(lambda X: additive(X) + 0.4 * np.sin(6 * X["c"]) + 0.6 * X["a"] * X["d"], **study(additive, 1500))
    outcome = examine(case, "interpretable")
    assert [(each.kind, each.severity) for each in outcome.findings] == [("needless_complexity", "info")]
    tables = outcome.results["interpretable.shapes"].tables
    assert set(tables["gaps"]["challenger"]) == {"EBM", "GAMI-Net"}
    assert tables["gaps"].iloc[0]["feature"] == "c"
    assert tables["gaps"].iloc[0]["rms_gap"] == pytest.approx(0.4 / np.sqrt(2), rel=0.25)
    assert {*tables["pairs"].iloc[0][["feature_a", "feature_b"]]} == {"a", "d"}


def test_measures_the_gain_of_a_model_that_pairs_cannot_match():
    def truth(X):
        return additive(X) + 4 * X["a"] * X["b"] * X["c"]

    outcome = examine(sl.Case(truth, **study(truth)), "interpretable.gain", **TREE)
    assert not outcome.findings
    assert outcome.metrics["interpretable.gain"] == pytest.approx(16 / 43, abs=0.05)


def test_few_rows_are_not_read_as_no_gain():
    outcome = examine(sl.Case(lambda X: additive(X) + X["c"], **study(additive, 60)), "interpretable", **TREE)
    assert not outcome.findings and outcome.results["interpretable.gain"].inconclusive


def test_the_interval_over_the_best_holds_its_upper_end():
    rng, design = np.random.default_rng(0), Design.simple(50)
    gains = [over_the_best([design.mean(rng.normal(size=50)) for _ in range(4)], design) for _ in range(1500)]
    assert 0.01 < np.mean([gain.high < 0 for gain in gains]) < 0.04


@pytest.mark.parametrize("task", ["binary", "multiclass", "poisson", "gamma", "tweedie"])
def test_every_task_without_training_rows_keeps_private_values_out(task):
    X, margin = mixed(300)
    rng = np.random.default_rng(1)
    y = {
        "binary": rng.random(len(X)) < expit(margin),
        "multiclass": np.array(list("xyz"))[np.digitize(margin + rng.normal(size=len(X)), [0, 1])],
        "gamma": rng.gamma(2, np.exp(margin)),
    }.get(task, rng.poisson(np.exp(margin)))

    def model(rows):
        a = rows["a"].to_numpy()
        return softmax(np.outer(a, [-1, 0, 1]), axis=1) if task == "multiclass" else expit(a)

    frame = X.assign(y=y, w=rng.uniform(1, 2, len(X)), customer=[f"secret{k // 2}" for k in range(len(X))])
    outcome = examine(
        sl.Case(model, test=frame, target="y", task=task, weight="w", group="customer"), "interpretable", **TREE
    )
    for check in built_in_checks(["interpretable"]):
        result = outcome.results[check.name]
        assert check.draw(result) and not any("secret" in table.to_csv() for table in result.tables.values())


def test_scores_alone_are_enough():
    data = study(additive, 400)
    frames = {name: data[name].assign(score=additive(data[name])) for name in ("train", "test")}
    outcome = examine(sl.Case(None, scores="score", target="y", **frames), "interpretable", **TREE)
    assert len(outcome.results) == 3 and outcome.metrics["interpretable.effects.gamitree.main_effects"] >= 2


@pytest.mark.parametrize(("name", "family"), [(name, stem) for name, (_, stem) in INTERPRETABLE.items()])
def test_each_can_be_the_model_under_review(name, family):
    case = sl.Case(name, monotone={"a": "increasing"}, **study(additive, 300, noise=0.2))
    assert case.model.description.startswith(family)
    assert getattr(case.model.source, "monotone", {"a": "increasing"}) == {"a": "increasing"}
    outcome = examine(case, "interpretable", challengers={"models": "linear"})
    assert outcome.metrics["interpretable.gain"] > 0.3
    assert ("interpretable.effects.model.pairs" in outcome.metrics) == (name in ("ebm", "gaminet", "gamitree"))


def test_an_unknown_challenger_is_refused():
    with pytest.raises(BadInput, match="Did you mean 'gaminet'"):
        examine(sl.Case(additive, **study(additive, 60)), "interpretable", challengers={"models": ["gami-net"]})


def test_sampled_figures_come_with_their_errors():
    case = sl.Case(lambda X: additive(X) + X["c"], **study(additive, noise=0.05))
    few = {f"interpretable.{name}": {"most_rows": 400} for name in ("shapes", "effects")}
    results = examine(case, "interpretable", **TREE, **few).results
    (gap,) = results["interpretable.shapes"].tables["summary"].to_dict("records")
    # For a uniform u on (-1, 1), u² has mean 1/3 and variance 4/45.
    error = np.sqrt(4 / 45 / 400)
    assert gap["high"] ** 2 - gap["low"] ** 2 == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert gap["low"] < np.sqrt(1 / 3) < gap["high"]
    line = results["interpretable.effects"].tables["effect_importance"].set_index("effect").loc["a"]
    assert line["se"] == pytest.approx(error, rel=0.1)
    assert all("random 400" in " ".join(results[name].notes) for name in few)


def test_a_statsmodels_fit_is_not_called_needlessly_complex():
    import statsmodels.formula.api as smf

    data = study(lambda X: X["a"], 1000)
    case = sl.Case(smf.ols("y ~ a + b", data["train"]).fit(), **data)
    assert not examine(case, "interpretable.gain", challengers={"models": "linear"}).findings
