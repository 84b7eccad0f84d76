import csv
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from support.studies import FEATURES, loans, logistic, write_plan
from typer.testing import CliRunner

import secondline as sl
from secondline.cli.app import app
from secondline.reasons.spreadsheet import write_csv

WORDING = {"income": {"code": "01", "wording": "Revenu trop faible, hélas"}, "rate": "=HYPERLINK(1)"}


@pytest.fixture
def plan(tmp_path):
    train = loans()
    model = logistic(train[FEATURES], train["bad"])
    decision = {"threshold": 0.3, "reasons": WORDING}
    return write_plan(tmp_path, model, {"decision": decision}, train=train, test=loans(seed=1))


def reasons(plan, frame, *more):
    source, out = plan.parent / "applicants.csv", plan.parent / "reasons.csv"
    frame.to_csv(source, index=False)
    arguments = ["reasons", str(plan), "--applicants", str(source), "--out", str(out), *more]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return pd.read_csv(out, dtype=str, keep_default_na=False), said


def test_every_declined_or_unscorable_row_is_listed_with_its_identifier(plan):
    frame = loans(60, 2)[FEATURES].astype(object).assign(ref=[f"{number:05d}" for number in range(60)])
    model = joblib.load(plan.parent / "model.joblib")
    declined = set(np.flatnonzero(model.predict_proba(frame[FEATURES])[:, 1] > 0.3))
    frame.loc[3, "income"], frame.loc[5, "home"], frame.loc[8, "rate"] = "ask the branch", "boat", None
    found, said = reasons(plan, frame, "--id", "ref")
    assert list(found.columns[:4]) == ["row", "rank", "feature", "ref"]
    assert list(found["ref"]) == [row.zfill(5) for row in found["row"]]
    assert set(found["row"].astype(int)) == declined | {3, 5, 8}
    unscored = found[found["status"] == "not scored"]
    assert [note.split("'")[1] for note in unscored["note"]] == ["income", "home", "rate"]
    assert "3 not scored" in said.stdout
    assert "no code or wording for" in said.stderr
    texts = found.groupby("feature")[["code", "wording"]].first()
    assert list(texts.loc["income"]) == ["01", "Revenu trop faible, hélas"]
    assert texts.loc["rate", "wording"] == "'=HYPERLINK(1)"


@pytest.mark.parametrize("reference", ["all", "boundary"])
def test_a_file_without_declines_gives_a_header(plan, reference):
    found, _ = reasons(plan, loans(5)[FEATURES].assign(rate=0.01, income=90_000), "--reference", reference)
    assert found.empty
    assert "feature" in found


def test_an_input_is_never_overwritten(plan):
    with pytest.raises(sl.BadInput, match="would overwrite"):
        reasons(plan, loans(5), "--out", str(plan.parent / "train.csv"))


def test_the_command_loads_no_server_library(plan):
    arguments = [
        "reasons",
        str(plan),
        "--applicants",
        str(plan.parent / "test.csv"),
        "--out",
        str(plan.parent / "r.csv"),
    ]
    script = (
        f"import sys; from secondline.cli.app import app; app({arguments!r}, standalone_mode=False);"
        "assert not {'prefect', 'mlflow', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(pd.read_csv(plan.parent / "r.csv")) > 100


def test_no_text_starts_a_formula_and_numbers_are_untouched(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "a;=1", "-3.5", "plain - text"]
    write_csv(pd.DataFrame({"=name": texts, "number": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["'=name", "number"]
    guarded = ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "\t'=1", "a;'=1", "-3.5", "plain - text"]
    assert lines == [[text, "-1.5"] for text in guarded]
