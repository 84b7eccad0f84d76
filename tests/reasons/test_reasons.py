from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from support.lending import INPUTS, applicants, booster, lending_case, log_odds, risk

import secondline as sl


@pytest.fixture(scope="module")
def train():
    return applicants(2000, 1)


@pytest.fixture(scope="module")
def new():
    return applicants(300, 2).drop(columns="bad").sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def logistic(train):
    return LogisticRegression().fit(train[INPUTS], train["bad"])


def ranked(contributions, declined, most=4):
    """The expected lines, from a frame of contributions."""
    lines = []
    for row in np.flatnonzero(declined):
        against = contributions.iloc[row].loc[lambda each: each > 1e-6].sort_values(ascending=False)
        lines += [
            (row, k, name, size, size / against.sum()) for k, (name, size) in enumerate(against[:most].items(), 1)
        ]
    return pd.DataFrame(lines, columns=["row", "rank", "feature", "contribution", "share"])


def assert_lines(found, expected, tolerance=1e-7):
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=tolerance, rtol=0)


@pytest.mark.parametrize("reference", ["all", "just_accepted", "accepted", "row", "position", "rows"])
def test_a_logistic_models_reasons_equal_their_closed_form(train, new, logistic, reference):
    scores = logistic.predict_proba(train[INPUTS])[:, 1]
    accepted, safest = train[INPUTS][scores <= 0.25], int(scores.argmin())
    edge = np.quantile(-scores[scores <= 0.25], 0.1, method="inverted_cdf")
    given, centre = {
        "all": ("all", train[INPUTS].mean()),
        "just_accepted": ("just_accepted", accepted[-scores[scores <= 0.25] <= edge].mean()),
        "accepted": ("accepted", accepted.quantile(0.5, interpolation="lower")),
        "row": (train.iloc[[safest]], train[INPUTS].iloc[safest]),
        "position": (safest, train[INPUTS].iloc[safest]),
        "rows": (train.head(50), train[INPUTS].head(50).mean()),
    }[reference]
    found = sl.adverse_action_reasons(logistic, new, given, threshold=0.25, train=train, most_reasons=3)
    declined = logistic.predict_proba(new[INPUTS])[:, 1] > 0.25
    assert_lines(found, ranked((new[INPUTS] - centre) * logistic.coef_[0], declined, 3))
    assert set(found["scale"]) == {"log-odds"}


def test_the_boundary_of_a_logistic_model_is_the_projection(train, new):
    smooth = ["debt", "income", "district"]
    model = LogisticRegression().fit(train[smooth], train["bad"])
    inner = new[(new[smooth].abs() < 2).all(axis=1)]
    found = sl.adverse_action_reasons(model, inner, "boundary", threshold=0.25, train=train)
    pull = (model.coef_[0] * train[smooth].std(ddof=0)) ** 2
    gap = model.decision_function(inner[smooth]) - logit(0.25)
    expected = ranked(pd.DataFrame(np.outer(gap, pull / pull.sum()), columns=smooth), gap > 0)
    assert_lines(found, expected.drop(columns="share"), 1e-3)


def test_boundary_points_of_trees_are_accepted_valid_and_near(train, new):
    from secondline.explain.predictor import Predictor
    from secondline.reasons.references import References

    case = lending_case(train, booster(train))
    X = case.model.schema.encode(new)
    X = X[case.model.predict(X) > 0.25]
    references = References(case, Predictor(case.model, X), 0)
    points = references.of("boundary", X).rows
    assert (case.model.predict(points) <= 0.25).all()
    assert (points[:, 2] == np.rint(points[:, 2])).all()
    real, sd = references.X[case.predictions["test"] <= 0.25], references.X.std(axis=0)
    nearest_real = (((X[:, None] - real) / sd) ** 2).sum(axis=2).min(axis=1)
    assert ((((points - X) / sd) ** 2).sum(axis=1) <= nearest_real + 1e-9).all()


def test_groups_are_single_players_of_a_tree_model(train, new):
    model, groups = booster(train), {"money": ["debt", "income"], "late": ["late"], "district": ["district"]}
    reference = {"debt": -1.0, "income": 0.5, "late": 0, "district": 0.0}
    contributions = pd.DataFrame(0.0, new.index, list(groups))
    for order in permutations(groups):
        mixed = new[INPUTS].assign(**reference)
        for name in order:
            before = model.predict(mixed, raw_score=True)
            mixed[groups[name]] = new[groups[name]]
            contributions[name] += (model.predict(mixed, raw_score=True) - before) / 6
    found = sl.adverse_action_reasons(model, new, reference, threshold=0.25, feature_groups={"money": groups["money"]})
    assert_lines(found, ranked(contributions, model.predict_proba(new[INPUTS])[:, 1] > 0.25))
    assert found.loc[found["feature"] == "money", "reference_value"].iloc[0] == "debt: -1, income: 0.5"


def test_a_population_matches_shap_on_trees(train, new):
    import shap

    model, background = booster(train), train[INPUTS].head(80)
    values = shap.TreeExplainer(model, background, feature_perturbation="interventional").shap_values(new[INPUTS])
    found = sl.adverse_action_reasons(model, new, background, threshold=0.25)
    declined = model.predict_proba(new[INPUTS])[:, 1] > 0.25
    assert_lines(found, ranked(pd.DataFrame(values, columns=INPUTS), declined), 1e-5)


def test_a_points_scorecard_ranks_by_shortfall_from_the_mean():
    def points(frame):
        return frame.sum(axis=1)

    population = pd.DataFrame({"a": [20, 30.0], "b": [30, 34.0], "c": [10, 20.0]})
    applicant = pd.DataFrame({"a": [10.0], "b": [30.0], "c": [20.0]})
    found = sl.adverse_action_reasons(points, applicant, train=population, threshold=70, high_score="good")
    assert list(zip(found["feature"], found["contribution"], strict=True)) == [("a", 15), ("b", 2)]


@pytest.mark.parametrize("reference", ["all", "just_accepted", "accepted", "boundary"])
def test_a_score_of_the_good_outcome_gives_the_same_reasons(train, new, reference):
    plain = sl.adverse_action_reasons(lending_case(train), new, reference)
    mirrored = lending_case(train, lambda rows: 1 - risk(rows), threshold=0.75, decision={"high_score": "good"})
    assert_lines(sl.adverse_action_reasons(mirrored, new, reference), plain[["row", "feature", "contribution"]], 1e-4)


def test_estimated_reasons_never_cite_an_ignored_input_nor_depend_on_other_applicants(train, new):
    def tangled(frame):
        return expit(log_odds(frame) + 0.8 * frame["debt"] * frame["income"] * frame["district"]).to_numpy()

    case = lending_case(train, tangled)
    found = sl.adverse_action_reasons(case, new, most_reasons=6)
    assert "Kernel SHAP" in found.attrs["summary"]
    assert set(found["feature"]) == set(INPUTS)
    row = found["row"].iloc[-1]
    alone = sl.adverse_action_reasons(case, new.iloc[[row]], most_reasons=6)
    assert_lines(found[found["row"] == row].reset_index(), alone[["feature", "contribution"]])


def test_the_threshold_itself_is_accepted_and_ties_at_the_cut_are_flagged():
    rows = pd.DataFrame({"a": [2.0, 3], "b": [2.0, 3]})
    found = sl.adverse_action_reasons(
        lambda f: f["a"] + f["b"], rows, {"a": 1.5, "b": 1.5}, threshold=4, most_reasons=1
    )
    assert found[["row", "feature", "note"]].values.tolist() == [[1, "a", "Level with b, which is not listed."]]


def test_a_declined_row_that_beats_the_population_is_listed_without_a_reason(train):
    good = pd.DataFrame({"debt": [-0.2], "income": [0.2], "late": [0], "district": [-0.2]})
    with pytest.warns(UserWarning, match="Nothing counts against 1 declined applicant"):
        found = sl.adverse_action_reasons(risk, good, train=train, threshold=0.01)
    assert found[["row", "feature", "status"]].values.tolist() == [[0, "", "declined without a reason"]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"reference": "bondary"}, "Did you mean 'boundary'"),
        ({"reference": 99999}, "not among the test rows"),
        ({"reference": {"dept": 0}}, "Did you mean 'debt'"),
        ({"threshold": 25}, "not a probability"),
        ({"identifier": "Sex"}, "Did you mean 'sex'"),
        ({"reasons": {"incme": "Low income"}}, "Did you mean 'income'"),
    ],
)
def test_faulty_settings_are_bad_input(train, new, keywords, message):
    with pytest.raises(sl.BadInput, match=message):
        sl.adverse_action_reasons(lending_case(train), new, **keywords)


def test_a_reference_in_whole_numbers_and_plain_text_serves_fractions_and_categories(train, new):
    def typed(frame):
        return frame.assign(sex=frame["sex"].astype("category"))

    inputs = [*INPUTS, "sex"]
    model = booster(typed(train.assign(bad=train["bad"] * (train["sex"] == "F"))), inputs)
    reference = {"debt": 0, "income": 1, "late": 0, "district": 0, "sex": "M"}
    found = sl.adverse_action_reasons(model, typed(new), reference, threshold=0.25, most_reasons=5)
    row = pd.DataFrame([reference]).astype(typed(new)[inputs].dtypes)
    expected = sl.adverse_action_reasons(model, typed(new), row, threshold=0.25, most_reasons=5, train=typed(train))
    assert "from the trees" in found.attrs["summary"]
    assert "sex" in set(found["feature"])
    pd.testing.assert_frame_equal(found, expected)
