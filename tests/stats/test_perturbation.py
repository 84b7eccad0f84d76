from typing import get_args

import numpy as np
import pandas as pd
import pytest

from secondline.core.errors import BadInput
from secondline.data.typing import infer_schema
from secondline.stats.perturbation import Noise, Perturber


def coded(frame, **more):
    schema = infer_schema([frame], **more)
    return schema, schema.encode(frame)


def awkward(rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": rng.lognormal(size=rows) * (rng.random(rows) < 0.7),
            "age": rng.integers(18, 90, rows),
            "term": rng.choice([0.5, 3, 12], rows),
            "months": np.where(rng.random(rows) < 0.2, 50, rng.integers(0, 100, rows)),
            "job": rng.choice(list("abc"), rows),
            "home": rng.choice(list("xy"), rows),
            "flat": 2.0,
            "empty": np.nan,
        }
    )
    return coded(frame.mask(rng.random(frame.shape) < 0.1), special={"months": [50]})


@pytest.mark.parametrize("levels", ["marginal", "joint"])
@pytest.mark.parametrize("noise", get_args(Noise))
def test_no_invalid_value_is_made(noise, levels):
    (schema, X), rng = awkward(), np.random.default_rng(1)
    altered = Perturber(schema, X, noise=noise, levels=levels, response=rng.normal(size=len(X))).draw(X, 0.8, rng, 5)
    before, after = (pd.DataFrame(each, columns=schema.names) for each in (np.tile(X, (5, 1)), altered))
    assert before.isna().equals(after.isna())
    assert (before["months"] == 50).equals(after["months"] == 50)
    assert (after.min() >= before.min()).drop("empty").all()
    assert (after.max() <= before.max()).drop("empty").all()
    assert (after["age"].dropna() % 1 == 0).all()
    assert set(after["term"].dropna()) == {0.5, 3, 12}
    assert ((before - after).abs().max() > 0)[["amount", "age", "term", "months", "job"]].all()


@pytest.mark.parametrize(
    ("noise", "sd", "correlation"),
    [
        ("independent", lambda x: x.std(), 0),
        ("correlated", lambda x: x.std(), 0.8),
        ("model_based", lambda x: 0.6 * x.std(), 0),
        ("uniform_range", lambda x: np.ptp(x) / 3**0.5, 0),
        ("uniform_iqr", lambda x: 1.349 * x.std() / 3**0.5, 0),
    ],
)
def test_each_noise_has_its_scale(noise, sd, correlation):
    rng = np.random.default_rng(0)
    schema, X = coded(pd.DataFrame(rng.multivariate_normal([0, 0], [[9, 2.4], [2.4, 1]], 10_000), columns=["a", "b"]))
    change = Perturber(schema, X, noise=noise).draw(X, 0.02, rng) - X
    assert change[:, 0].std() == pytest.approx(0.02 * sd(X[:, 0]), rel=0.04)
    assert np.corrcoef(change.T)[0, 1] == pytest.approx(correlation, abs=0.03)


def test_quantile_noise_moves_a_long_tail_by_rank():
    rng = np.random.default_rng(0)
    schema, X = coded(pd.DataFrame({"a": np.exp(np.arange(1000) / 50)}))
    steps = 50 * np.log(Perturber(schema, X, noise="quantile").draw(X, 0.1, rng) / X)
    assert np.allclose(steps, np.rint(steps))
    assert 45 < np.abs(steps).max() <= 50.001


def test_levels_follow_a_given_matrix():
    schema, X = coded(pd.DataFrame({"grade": list("ABC") * 4000}))
    perturber = Perturber(schema, X, transitions={"grade": {"A": {"B": 1}, "B": {"A": 0.25, "C": 0.75}}})
    moves = pd.crosstab(X[:, 0], perturber.draw(X, 0.4, np.random.default_rng(0))[:, 0], normalize="index")
    assert moves.to_numpy() == pytest.approx(np.array([[0.6, 0.4, 0], [0.1, 0.6, 0.3], [0, 0, 1]]), abs=0.03)


def test_joint_moves_reach_only_near_combinations_that_occur():
    frame = pd.DataFrame([("a", "x"), ("b", "x"), ("c", "y")] * 100, columns=["job", "home"])
    schema, X = coded(frame)
    perturber = Perturber(schema, X, levels="joint", response=frame["job"].map({"a": 0, "b": 0.1, "c": 1}).to_numpy())
    moves = np.unique(np.hstack([X, perturber.draw(X, 0.1, np.random.default_rng(0))]), axis=0).tolist()
    assert moves == [[0, 0, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [1, 0, 1, 0], [2, 1, 2, 1]]


def test_a_box_holds_only_valid_values_within_the_budget():
    schema, X = awkward()
    low, high = Perturber(schema, X).box(X, 0.1)
    assert np.array_equal(low[:, 2], high[:, 2], equal_nan=True)
    assert np.nanmax(high[:, 1] - X[:, 1]) == np.floor(0.1 * np.nanstd(X[:, 1]))
    assert np.nanmin(low[:, 0]) == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"noise": "gauss"}, "choose from independent"),
        ({"features": ["amont"]}, "Did you mean 'amount'"),
        ({"transitions": {"job": {"a": {"z": 1}}}}, "no level 'z'"),
        ({"transitions": {"job": {"a": {"b": 0.5}}}}, "add up to 1"),
        ({"transitions": {"age": {20: {21: 1}}}}, "is no category"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(BadInput, match=message):
        Perturber(*awkward(), **given)
