import pandas as pd
from support.running import allegations, examine
from typer.testing import CliRunner

from secondline.cli.app import app
from secondline.examples import write_example
from secondline.plan.building import build_case
from secondline.plan.reading import read_plan


def test_the_free_network_breaks_directions_that_the_monotone_one_keeps(tmp_path):
    plans = write_example("adverse-action", tmp_path)
    kinds = []
    for plan in map(read_plan, plans):
        case = build_case(plan, tmp_path)
        assert (len(case.train) + len(case.test), len(case.model.schema)) == (50_000, 10)
        outcome = examine(case, "consistency", "adverse_action.directions", **plan.checks)
        kinds.append({kind for kind, _ in allegations(outcome)})
    assert not kinds[0]
    assert "non_monotone" in kinds[1]

    out = tmp_path / "reasons.csv"
    arguments = ["reasons", str(plans[0]), "--applicants", str(tmp_path / "applicants.csv"), "--out", str(out)]
    for more, commonest in ([], "delinquency"), (["--by-feature"], "credit_age"):
        CliRunner().invoke(app, arguments + more, catch_exceptions=False)
        table = pd.read_csv(out)
        assert table.loc[table["rank"] == 1, "feature"].mode().item() == commonest
        assert table[["application", "code", "wording"]].notna().all(axis=None)
