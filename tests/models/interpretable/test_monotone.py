from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.neural_network import MLPRegressor

from secondline.core.errors import BadInput
from secondline.models import MonotoneNetClassifier, MonotoneNetRegressor, NotCertified, certify
from secondline.models.interpretable.patterns import SlopeProgram
from secondline.models.interpretable.relu import ReluNetwork

RISING = {0: "increasing"}


def bent(c):
    """relu(x + 1) - c relu(x - 0.5)."""
    return [([[1, 1]], [1, -0.5]), ([1, -c], 0)]


def test_known_slopes():
    assert certify(bent(0.5), RISING).least_slopes == {0: pytest.approx(0.5)}
    failed = certify(bent(2), RISING)
    assert not failed and failed.status == "refuted" and failed.counterexample.slope == pytest.approx(-1)
    assert 0.5 <= failed.counterexample.lower[0] < failed.counterexample.higher[0] <= 1


def test_the_proof_is_about_the_stated_box():
    assert certify(bent(2), RISING, low=-5, high=0.5)
    assert certify(bent(2), {0: "decreasing"}, low=0.5, high=100)
    assert not certify(bent(2), RISING, low=-5, high=0.51)


def test_finds_a_dip_too_narrow_for_sampling():
    network = [([[1, 1, 1]], [1, -0.3, -0.30001]), ([1, -3, 3], 0)]
    example = certify(network, RISING).counterexample
    assert example.slope == pytest.approx(-2) and example.lower[0] == pytest.approx(0.3, abs=1e-5)


def test_kinks_that_cancel_are_no_counterexample():
    assert certify([([[1, 1, -1]], [-0.5, -0.5, 0.5]), ([2, -1.5, -1], 0)], RISING)


def test_running_out_of_time_certifies_nothing():
    certificate = certify([([[1, 1, 1]], [1, -0.2, -0.6]), ([1, 2, -2.5], 0)], RISING, seconds=0)
    assert certificate.status == "undecided" and not certificate


@pytest.mark.parametrize("hidden", [(6,), (5, 4), (4, 3, 3)])
def test_agrees_with_a_dense_grid_on_random_networks(hidden):
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 150)] * 2), axis=-1).reshape(-1, 2)
    statuses = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        weights = [rng.normal(0.5, 1, shape) for shape in pairwise([2, *hidden, 1])]
        network = ReluNetwork(weights, [rng.normal(-0.3, 0.5, weight.shape[1]) for weight in weights])
        certificate, least = certify(network, RISING), network.slopes(grid)[:, 0].min()
        statuses.add(certificate.status)
        if certificate:
            assert least >= certificate.least_slopes[0] - 1e-7 >= -1e-7
        else:
            example = certificate.counterexample
            lower, higher = network(np.array([example.lower, example.higher]))
            assert higher < lower and example.lower[1] == example.higher[1] and example.lower[0] < example.higher[0]
            assert SlopeProgram(network, 0, 1).solve(10)[0] <= min(least, example.slope) + 1e-6
    assert statuses == {"proved", "refuted"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_takes_a_scikit_learn_network_and_its_names():
    X = pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["a", "b"])
    network = MLPRegressor(hidden_layer_sizes=(6,), solver="lbfgs", random_state=0).fit(X, X["a"] - X["b"])
    assert certify(network, {"a": "increasing", "b": "decreasing"}, 0.1, 0.9)
    assert certify(network, {"b": "increasing"}).counterexample.feature == 1
    with pytest.raises(BadInput, match="tanh"):
        certify(network.set_params(activation="tanh"), RISING)


@pytest.mark.parametrize(
    ("network", "box", "message"),
    [
        ([([[1, 1]], [0, 0]), ([1, 1, 1], 0)], {}, "shapes chain"),
        ([([[1, 1]], [0, 0])], {}, "2 outputs"),
        (bent(np.nan), {}, "not finite"),
        (bent(1), {"high": np.inf}, "finite"),
        (bent(1), {"low": [0, 0]}, "one for each"),
    ],
)
def test_bad_networks_and_boxes_are_refused(network, box, message):
    with pytest.raises(BadInput, match=message):
        certify(network, RISING, **box)


def wavy(rows=2000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    margin = X["a"] + 1.5 * np.sin(3 * X["a"]) - X["b"] + X["c"] ** 2 - 1
    return X, rng.random(rows) < expit(margin)


@pytest.mark.parametrize("method", ["signs", "penalty"])
def test_monotone_far_outside_the_data_while_free_features_bend(method):
    X, y = wavy()
    model = MonotoneNetClassifier(monotone={"a": "increasing", "b": "decreasing"}, method=method, random_state=0).fit(
        X, y
    )
    assert model.certificate_.status == "proved" and bool(model.penalties_) == (method == "penalty")
    rows = pd.DataFrame(np.random.default_rng(1).standard_cauchy((200, 3)), columns=X.columns)
    for feature, sign in [("a", 1), ("b", -1)]:
        path = [model.decision_function(rows.assign(**{feature: x})) for x in np.sinh(np.linspace(-12, 12, 101))]
        assert (sign * np.diff(path, axis=0)).min() > -1e-12
    low, middle, high = model.decision_function(pd.DataFrame({"a": 0, "b": 0, "c": [-1.5, 0, 1.5]}))
    assert min(low, high) > middle + 1


def test_fixed_signs_fit_a_curve_that_is_neither_convex_nor_concave():
    x = np.random.default_rng(0).uniform(-1, 1, (2000, 1))
    assert MonotoneNetRegressor(monotone=RISING, random_state=0).fit(x, x[:, 0] ** 3).score(x, x[:, 0] ** 3) > 0.98


def test_without_directions_the_network_is_free():
    X, y = wavy()
    path = (
        MonotoneNetClassifier(random_state=0)
        .fit(X, y)
        .decision_function(pd.DataFrame({"a": [0.5, 1.5], "b": 0, "c": 0}))
    )
    assert path[1] < path[0]


def test_a_failed_certificate_leaves_no_model():
    X, y = wavy()
    model = MonotoneNetClassifier(max_rounds=10, random_state=0).fit(X, y)
    with pytest.raises(NotCertified) as failure:
        model.set_params(monotone={"c": "increasing"}, method="penalty", attempts=1, certify_seconds=0).fit(X, y)
    assert not failure.value.certificate
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)
