import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.running import allegations, examine

import secondline as sl


def table(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["job"] = rng.choice(["clerk", "nurse", "pilot"], rows)
    frame.loc[rng.random(rows) < 0.1, "c"] = np.nan
    return frame.assign(y=frame["a"] + frame["b"] + rng.normal(size=rows))


def truth(X):
    return X["a"] + X["b"]


def case_of(frame, test=None, model=truth, **roles):
    train, test = (frame[:2000], frame[2000:]) if test is None else (frame, test)
    return sl.Case(model, train=train, test=test, target="y", **roles)


def binary_case(frame):
    return case_of(frame, model=lambda X: expit(X["a"]))


def test_sound_data_draws_no_finding():
    outcome = examine(case_of(table()), "data")
    assert outcome.findings == [] and outcome.metrics["data.test.expectations_failed"] == 0


def test_a_noisy_copy_of_the_target_is_a_leak():
    frame = table()
    frame["late"] = frame["y"] + 0.02 * np.random.default_rng(1).normal(size=len(frame))
    assert allegations(examine(case_of(frame), "data.leakage")) == {("leakage", ("late",))}
    assert allegations(examine(case_of(frame, ignore=["late"]), "data.leakage")) == set()
    assert examine(case_of(frame, features=["a", "b"]), "data.leakage").findings[0].severity == "low"


@pytest.mark.parametrize("combine", [np.subtract, np.multiply])
def test_two_columns_that_give_the_target_together_are_one_leak(combine):
    frame = table()
    frame[["gross", "cost"]] = np.random.default_rng(1).lognormal(size=(len(frame), 2))
    frame["y"] = combine(frame["gross"], frame["cost"])
    assert allegations(examine(case_of(frame), "data.leakage")) == {("leakage", ("cost", "gross"))}


def test_an_event_leaks_through_a_gap_or_through_a_rule_of_two_columns():
    frame = table().assign(y=lambda f: (f["y"] > 1).astype(int))
    gap = frame.assign(paid=np.where(frame["y"] == 1, np.nan, frame["b"]))
    assert allegations(examine(binary_case(gap), "data.leakage")) == {("leakage", ("paid",))}
    route = np.random.default_rng(1).random(len(frame)) < 0.5
    rule = frame.assign(sold=frame["y"] * route, status=np.where((frame["y"] == 1) & ~route, "lost", "open"))
    assert allegations(examine(binary_case(rule), "data.leakage")) == {("leakage", ("sold", "status"))}


def test_the_leak_of_a_rare_event_survives_sampling():
    frame = table(30_000).assign(y=lambda f: (np.arange(len(f)) % 500 == 0).astype(int))
    frame["fee"] = frame["y"] + frame["b"] / 100
    case = sl.Case(lambda X: expit(X["a"] + X["fee"]), test=frame, target="y")
    outcome = examine(case, "data.leakage", leak_scan={"most_rows": 1000})
    assert allegations(outcome) == {("leakage", ("fee",))}
    assert 900 < outcome.results["data.leakage"].rows < 1200


def test_little_noise_is_no_leak():
    frame = table()
    frame["y"] = 3 * frame["a"] + 4 * frame["b"] + 0.1 * np.random.default_rng(1).normal(size=len(frame))
    assert allegations(examine(case_of(frame), "data.leakage")) == set()


def test_the_bike_counts_leak_together(open_data):
    bike = pd.read_csv(open_data / "bike_sharing_hour.csv.gz")
    outcome = examine(sl.Case(lambda X: X["temp"], test=bike, target="cnt"), "data")
    assert allegations(outcome) == {("leakage", ("casual", "registered"))}
    assert ("identifier", ("instant",)) in {finding.identity for finding in outcome.findings}


def test_shared_and_repeated_rows_are_counted():
    train, fresh = table(2000), table(900, seed=1)
    outcome = examine(case_of(pd.concat([train, train[:200]]), pd.concat([fresh, train[-100:]])), "data.repeats")
    assert allegations(outcome) == {("overlap", ()), ("duplicates", ())}
    assert outcome.metrics["data.test.overlap_share"] == 0.1
    assert outcome.metrics["data.train.duplicate_share"] == pytest.approx(200 / 2200)


def test_coarse_rows_repeat_by_chance():
    coarse = table().round(0)
    outcome = examine(case_of(coarse), "data.repeats")
    assert outcome.metrics["data.test.overlap_share"] > 0.5 and outcome.findings == []
    assert allegations(examine(case_of(coarse[:2000], coarse[:1000]), "data.repeats")) == {("overlap", ())}


def test_an_identifier_is_a_defect_only_when_predictions_depend_on_it():
    frame = table().assign(account=np.arange(3000) + 70_000)
    assert examine(case_of(frame), "data.identifiers").findings[0].severity == "info"
    dependent = case_of(frame, model=lambda X: truth(X) + X["account"] * 1e-5)
    assert allegations(examine(dependent, "data.identifiers")) == {("identifier", ("account",))}


def test_ranges_levels_gaps_and_absent_columns_are_each_named():
    train, test = table(2000).assign(note=1.5), table(1000, seed=1)
    test.loc[:49, "a"] += 100
    test.loc[:29, "job"] = "SECRET LEVEL"
    test.loc[:299, "c"] = np.nan
    outcome = examine(case_of(train, test), "data.expectations")
    unexpected = {("unexpected_values", (name,)) for name in ("a", "job", "c")}
    assert allegations(outcome) == {*unexpected, ("schema_change", ("note",))}
    failed = outcome.results["data.expectations"].tables["expectations"].query("passed == 'no'")
    assert dict(zip(failed["column"], failed["rows_outside"], strict=True)) == {
        "note": 1000,
        "c": test["c"].isna().sum(),
        "a": (~test["a"].between(train["a"].min(), train["a"].max())).sum(),
        "job": 30,
    }
    assert "SECRET" not in repr(outcome.results)


def test_a_changed_type_is_named_and_an_empty_column_is_not():
    train, test = table(200).assign(zone=1.5, note="x"), table(200, seed=1).assign(zone="north", note=np.nan)
    findings = examine(case_of(train, test), "data.expectations").findings
    assert [each.sentence for each in findings if each.kind == "schema_change"] == [
        "zone holds text in test, but holds number in train."
    ]


def test_levels_of_one_group_each_make_new_levels_usual():
    def customers(start):
        frame = table(1000, seed=start).assign(customer=start + np.arange(1000) // 10)
        return frame.assign(job=frame["job"].mask(frame["customer"] % 4 == 0, "job " + frame["customer"].astype(str)))

    assert not allegations(examine(case_of(customers(0), customers(100), group="customer"), "data.expectations"))
    assert allegations(examine(case_of(customers(0), customers(100)), "data.expectations"))


def test_a_wide_sample_is_checked_in_pieces_and_a_long_one_in_part(monkeypatch):
    monkeypatch.setattr("secondline.checks.data.expectations.COLUMNS_AT_ONCE", 2)
    case = case_of(table(2000), table(1000, seed=1).assign(job="cook"))
    outcome = examine(case, "data.expectations", **{"data.expectations": {"most_rows": 400}})
    assert allegations(outcome) == {("unexpected_values", ("job",))}
    assert "standard error of at most 2.5%" in outcome.results["data.expectations"].notes[0]


@pytest.mark.filterwarnings("ignore:.*deprecated as of GX")
def test_an_own_expectation_sees_the_columns_of_its_condition():
    own = {"type": "expect_column_values_to_be_between", "column": "a", "min_value": -1}
    own |= {"row_condition": "b > 0", "condition_parser": "pandas"}
    frame, settings = table(), {"data.own_expectations": {"expectations": [own]}}
    (finding,) = examine(sl.Case(truth, test=frame, target="y"), "data.own_expectations", **settings).findings
    assert f"by {((frame['a'] < -1) & (frame['b'] > 0)).sum()} rows" in finding.sentence


def test_own_expectations_keep_counts_and_no_values():
    frame = table().assign(customer=[f"name-{k % 2990}" for k in range(3000)])
    own = [
        {"type": "expect_column_values_to_be_between", "column": "a", "min_value": -1},
        {"type": "expect_column_values_to_be_in_set", "column": "job", "value_set": ["clerk", "nurse", "pilot"]},
        {"type": "expect_column_values_to_be_unique", "column": "customer"},
        {"type": "expect_column_mean_to_be_between", "column": "jbo", "min_value": 0},
    ]
    case = sl.Case(truth, test=frame, target="y")
    outcome = examine(case, "data.own_expectations", **{"data.own_expectations": {"expectations": own}})
    assert allegations(outcome) == {("failed_expectation", (name,)) for name in ("a", "customer", "jbo")}
    text = repr(outcome) + outcome.results["data.own_expectations"].tables["verdicts"].to_csv()
    assert f"{(frame['a'] < -1).sum()} rows" in text and "Did you mean 'job'" in text and "name-" not in text


def test_a_misspelt_expectation_is_bad_input():
    own = {"expectations": [{"type": "expect_column_value_to_be_unique", "column": "a"}]}
    with pytest.raises(sl.BadInput, match="Did you mean 'expect_column_values_to_be_unique'"):
        sl.examine(case_of(table()), "data", checks={"data.own_expectations": own})
