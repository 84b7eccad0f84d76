"""`init` and the dry run."""

import joblib
import numpy as np
import pandas as pd
import pytest
from support.studies import FEATURES, loans, logistic, write_plan
from typer.testing import CliRunner

from secondline.api.examine import examine
from secondline.checks.catalogue import load_check
from secondline.cli.app import app
from secondline.cli.dry_run import dry_run
from secondline.core.errors import BadInput
from secondline.plan.building import build_case
from secondline.plan.deployment import find_deployments
from secondline.plan.reading import read_plan, read_policy

BOOK = loans(300)


def init(*arguments):
    return CliRunner().invoke(app, ["init", *map(str, arguments)], catch_exceptions=False).output


def test_workspace_shows_its_guesses_and_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = {
        "Loan #: ID": range(300),
        "Sex": np.resize(["f", "m"], 300),
        "set": np.resize(["train", "train", "test"], 300),
    }
    book = BOOK.assign(**odd, opened=pd.Timestamp("2024-01-01"), bad=BOOK["bad"].map({0: "no", 1: "yes"}))
    book.assign(income=book["income"].mask(book.index < 30, -9)).to_csv("my book.csv", index=False)
    joblib.dump(logistic(book[FEATURES], book["bad"]), "model.joblib")
    printed = init("--data", "my book.csv", "--target", "bad", "--model", "model.joblib")
    path = tmp_path / "configs" / "my-book.yaml"
    data = read_plan(path).data
    assert (data.positive, data.time, data.split.column) == ("yes", "opened", "set")
    assert (data.protected, data.ignore, data.missing) == (("Sex",), ("Loan #: ID",), {"income": (-9,)})
    assert path.read_text().count("# guess: ") == 7 and "positive: yes" in printed and "needs an edit" not in printed

    case, check = build_case(read_plan(path), path.parent), load_check(tmp_path / "tasks" / "own_check.py")
    assert "performance.mean_error" in examine(case, check.name, own_checks=[check]).metrics
    assert [each.name for each in find_deployments(tmp_path)] == ["my book"] and (tmp_path / "mlruns").is_dir()
    read_policy(tmp_path / "configs" / "policy.yaml")

    (tmp_path / "tasks" / "own_check.py").write_text("mine")
    with pytest.raises(BadInput, match="is taken"):
        init("--data", "my book.csv", "--target", "bad")
    init("--name", "second")
    assert (tmp_path / "tasks" / "own_check.py").read_text() == "mine" and len(find_deployments(tmp_path)) == 1


def test_bad_input_writes_nothing(tmp_path):
    BOOK.to_csv(tmp_path / "book.csv", index=False, header=False)
    with pytest.raises(BadInput, match="no header"):
        init(tmp_path / "ws", "--data", tmp_path / "book.csv", "--target", "column_6")
    assert not (tmp_path / "ws").exists()
    printed = init(tmp_path / "ws", "--data", tmp_path / "book.csv", "--target", "column_6", "--format", "header=false")
    assert "train: lightgbm" in (tmp_path / "ws/configs/book.yaml").read_text() and "needs an edit" not in printed


def test_dry_run_lists_what_is_skipped_and_writes_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    plan = write_plan(tmp_path, {"scores": "pd"}, test=BOOK.assign(pd=0.25))
    before = set(tmp_path.iterdir())
    dry_run(plan)
    printed = capsys.readouterr().out
    assert "300 rows from test.csv" in printed and "predicted 25%" in printed and "run metrics" in printed
    assert "Only the model's scores were given" in printed and set(tmp_path.iterdir()) == before
    assert "skip own_expectations: The plan lists no expectations" in printed
    with pytest.raises(BadInput, match="outside"):
        dry_run(write_plan(tmp_path, {"scores": "income"}, test=BOOK))


def test_dry_run_skips_reasons_that_nobody_asked_for(tmp_path, capsys):
    for decision, verb in [({}, "skip"), ({"reference": "all"}, "run")]:
        dry_run(write_plan(tmp_path, top={"decision": {"threshold": 0.3} | decision}, path=BOOK))
        assert f"adverse_action {verb} frequency" in " ".join(capsys.readouterr().out.split())


def test_dry_run_trains_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("secondline.case.preparation.fit_benchmark", lambda *_: pytest.fail("It trained."))
    dry_run(write_plan(tmp_path, {"train": "xgboost"}, path=BOOK))
    assert "xgboost, to be trained" in capsys.readouterr().out
