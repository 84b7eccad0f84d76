import pytest
from sklearn.metrics import roc_auc_score
from support.study import INPUTS, Study, loans

from secondline.report.folder import read_record

pytestmark = pytest.mark.servers


def test_periods_build_a_history_and_late_outcomes_fill_it_in(tmp_path):
    stages = ["data.profile", "performance", "drift.features", "uncertainty.coverage"]
    study = Study(tmp_path, benchmarks=["linear"], stages=stages)
    study.set(data=study.plan["data"] | {"samples": {"current": "monthly/loans-*.csv"}})
    january, february = loans(300, 2), loans(400, 3, shift=1.0)
    (tmp_path / "monthly").mkdir()
    january.to_csv(tmp_path / "monthly/loans-2020-01.csv", index=False)
    february.drop(columns="bad").to_csv(tmp_path / "monthly/loans-2020-02.csv", index=False)

    def history(out):
        table = read_record(tmp_path / out).outcome.results["drift.history"].tables["history"]
        return table.set_index(["figure", "period"])

    def auc(rows):
        return pytest.approx(roc_auc_score(rows["bad"], study.model.predict_proba(rows[INPUTS])[:, 1]))

    study.run("--as-of", "2020-01-31", out="january")
    assert "benchmarks (linear, 0)" in study.task_states("january")

    study.run("--as-of", "2020-02-29", out="february")
    assert "rows (no outcomes yet)" in (tmp_path / "february/report.html").read_text()
    results, table = study.results("february"), history("february")
    assert results["period"] == "2020-02-29" and {each["status"] for each in results["stages"].values()} == {"done"}
    assert "benchmarks (linear, 0)" not in study.task_states("february")
    assert "performance.current.auc" not in results["metrics"] and "performance.test.auc" in results["metrics"]
    assert table.loc["Rows", "value"].to_dict() == {"2020-01-31": 300, "2020-02-29": 400}
    assert table.loc["AUC", "value"].to_dict() == {"2020-01-31": auc(january)}
    assert table.loc["AUC", "baseline"].tolist() == [auc(loans(300, 1))]
    assert table.loc["Largest PSI of a feature", "value"].is_monotonic_increasing
    assert {"PSI of the score", "Coverage", "Calibration error"} <= set(table.index.get_level_values("figure"))
    new = study.command("compare", "january", "february").partition("New:")[2].partition("Resolved:")[0]
    assert "covariate_drift" in new and "debt" in new

    february.to_csv(tmp_path / "monthly/loans-2020-02.csv", index=False)
    loans(100, 4).to_csv(tmp_path / "monthly/loans-2020-03.csv", index=False)
    study.run("--as-of", "2020-02-29", out="again")
    assert history("again").loc["AUC", "value"].to_dict() == {"2020-01-31": auc(january), "2020-02-29": auc(february)}
    steps = study.mlflow().get_metric_history(
        study.results("again")["mlflow"]["run_id"], "curve.drift.history.data.rows"
    )
    assert sorted((each.step, each.value) for each in steps) == [(0, 300), (1, 400)]
    assert "Each period so far" in (tmp_path / "again/report.html").read_text()
