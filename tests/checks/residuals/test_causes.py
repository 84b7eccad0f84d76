import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression
from support.biased import base, case_lacking, inputs, table
from support.running import allegations, examine

import secondline as sl

CHECK = "residuals.causes"
FAULTS = {
    "curve, not its neighbour": (lambda X: 0.4 * X.a**2, "missed_effect", ("a",)),
    "step": (lambda X: 1.2 * (X.c > 0.8), "missed_effect", ("c",)),
    "level": (lambda X: 1.0 * (X.job == "nurse"), "missed_effect", ("job",)),
    "gaps": (lambda X: 1.5 * X.gappy.isna(), "missed_effect", ("gappy",)),
    "product": (lambda X: 0.6 * X.a * X.d, "missed_interaction", ("a", "d")),
    "product away from zero": (lambda X: 0.5 * (X.c + 1) * (X.d - 1), "missed_interaction", ("c", "d")),
    "slope in one level": (lambda X: X.c * (X.job == "smith"), "missed_interaction", ("c", "job")),
    "product of three": (lambda X: 0.7 * X.a * X.c * X.d, "missed_interaction", ("a", "c", "d")),
    "region": (lambda X: 2.5 * ((X.c > 0.6) & (X.d < -0.5)), "weak_region", ("c", "d")),
    "region in the middle": (lambda X: 2.0 * ((X.c.abs() < 0.4) & X.d.between(0, 1)), "weak_region", ("c", "d")),
}


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_the_one_finding(name, binary):
    extra, kind, features = FAULTS[name]
    assert allegations(examine(case_lacking(extra, 5000, binary), CHECK)) == {(kind, features)}


def test_the_gain_is_the_true_share_and_the_sentence_says_where():
    [finding] = examine(case_lacking(lambda X: 0.7 * X.c * X.d), CHECK).findings
    assert finding.evidence.size.low < 0.49 / 1.49 < finding.evidence.size.high
    assert finding.sentence.startswith(
        "The model misses an interaction of c and d. Adding it would cut hold-out MSE by"
    )
    assert "It is worst where c " in finding.sentence


def test_a_curve_and_a_product_of_one_column_are_two_causes():
    found = allegations(examine(case_lacking(lambda X: 0.3 * X.c**2 + 0.5 * X.c * X.d), CHECK))
    assert found == {("missed_effect", ("c",)), ("missed_interaction", ("c", "d"))}


def test_curves_in_two_correlated_columns_are_no_interaction():
    found = allegations(examine(case_lacking(lambda X: 0.4 * X.a**2 + 0.4 * X.b**2), CHECK))
    assert found == {("missed_effect", ("a",)), ("missed_effect", ("b",))}


@pytest.mark.parametrize(
    "model",
    [
        lambda X: expit(2 * (base(X) - 1)),
        lambda X: expit(base(X)),
        lambda X: expit(base(X) - 1 + np.sin(1000 * X.d.to_numpy()) * 1.5),
        lambda X: np.round(expit(base(X) - 1) ** 2, 2),
    ],
    ids=["overconfident", "shifted", "noisy", "bent, with zeros"],
)
def test_a_wrong_scale_is_blamed_on_no_column(model):
    assert not allegations(examine(sl.Case(model, test=table(8000, binary=True), target="y"), CHECK))


def test_a_speck_on_many_rows_is_no_finding():
    assert not examine(case_lacking(lambda X: 0.04 * X.c**2, 60_000), CHECK).findings


def test_unused_columns_are_searched_but_no_leak_or_protected_one_is_advised():
    rows = table(extra=lambda X: 0.5 * X.gappy.fillna(0) + (X.job == "nurse"))
    rows["after"] = 3 * rows["y"]
    case = sl.Case(base, test=rows, target="y", features=list("abcd"), protected=["job"])
    outcome = examine(case, CHECK)
    assert allegations(outcome) == {("missed_effect", ("gappy",))}
    [observed] = [each for each in outcome.findings if not each.alleges]
    assert observed.features == ("job",) and observed.advice.startswith("Do not add")
    assert any("after" in note for note in outcome.results[CHECK].notes)


def test_a_pure_product_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    rows = table(3000).assign(**{f"z{j}": rng.normal(size=3000) for j in range(70)})
    rows["y"] += 0.3 * rows["z5"] * rows["z66"]
    assert allegations(examine(sl.Case(base, test=rows, target="y"), CHECK)) == {("missed_interaction", ("z5", "z66"))}


def test_a_fault_in_one_class_is_named_once():
    def model(X, extra=0):
        return softmax(np.column_stack([0 * X.a, base(X), X.d + extra]), axis=1)

    X = inputs(5000)
    drawn = (np.random.default_rng(1).random((5000, 1)) > model(X, 0.6 * X.c**2 - 0.6).cumsum(axis=1)).sum(axis=1)
    [finding] = examine(sl.Case(model, test=X.assign(y=np.array(list("pqr"))[drawn]), target="y"), CHECK).findings
    assert finding.identity == ("missed_effect", ("c",)) and finding.sentence.startswith("For class r,")


def test_scaling_the_weights_changes_nothing():
    rows = table(extra=lambda X: 1.5 * ((X.c > 0.6) & (X.d < 0))).assign(
        w=np.random.default_rng(3).lognormal(size=4000)
    )
    plain, scaled = (
        examine(sl.Case(base, test=rows.assign(w=rows.w * factor), target="y", weight="w"), "residuals").findings
        for factor in (1, 1e-4)
    )
    assert plain and [each.sentence for each in plain] == [each.sentence for each in scaled]


def test_copies_of_a_row_are_no_more_evidence_than_the_row():
    rows = table(250).rename_axis("customer").reset_index()
    copies = rows.loc[rows.index.repeat(20)]
    assert allegations(examine(sl.Case(base, test=copies, target="y", ignore=["customer"]), CHECK))
    assert not allegations(examine(sl.Case(base, test=copies, target="y", group="customer"), "residuals"))


def test_counted_rows_are_evidence():
    rows = table(
        20_000, extra=lambda X: 1.0 * (X.job == "nurse"), binary=True, change=lambda X: X.assign(a=0, b=0, c=0, d=0)
    )
    cells = rows.groupby(["job", "y"]).size().rename("n").reset_index()
    case = sl.Case(lambda X: np.full(len(X), expit(-1)), test=cells, target="y", weight="n", weight_kind="counts")
    assert allegations(examine(case, CHECK)) == {("missed_effect", ("job",))}


def test_too_few_rows_are_no_pass():
    assert "too few" in examine(case_lacking(lambda X: X.c**2, 30), CHECK).results[CHECK].inconclusive
    assert "could go unseen" in examine(case_lacking(lambda X: 0, 200), CHECK).results[CHECK].inconclusive


@pytest.mark.parametrize("seed", range(4))
def test_the_slopes_that_a_fitted_model_tilts_towards_a_region_do_not_make_it_an_interaction(seed):
    rows, used = table(10_000, seed, lambda X: 1.2 * ((X.c > 0.4) & (X.d > 0.4))), ["a", "b", "c", "d"]
    case = sl.Case(LinearRegression().fit(rows[used][:5000], rows["y"][:5000]), test=rows[5000:], target="y")
    assert allegations(examine(case, CHECK)) == {("weak_region", ("c", "d"))}


@pytest.mark.parametrize("seed", range(3))
def test_nor_do_the_curves_that_undo_a_strong_tilt(seed):
    rows, used = table(10_000, seed, lambda X: 3.5 * ((X.c > 0.2) & (X.d > 0.2))), ["a", "b", "c", "d"]
    case = sl.Case(LinearRegression().fit(rows[used][:5000], rows["y"][:5000]), test=rows[5000:], target="y")
    assert ("weak_region", ("c", "d")) in allegations(examine(case, CHECK))


def test_the_gain_of_a_band_is_measured_with_both_of_its_ends():
    [finding] = examine(case_lacking(lambda X: 1.5 * ((X.c.abs() < 0.5) & (X.d > 1)), 8000), CHECK).findings
    share = 0.383 * 0.159
    bias = 1.5**2 * share
    assert finding.evidence.size.value == pytest.approx(bias * (1 - share) / (1 + bias), abs=0.025)
