from pathlib import Path

import pytest

from secondline import BadInput
from secondline.plan.deployment import find_deployments

PLAN = "name: cards/uk\ndata: {path: a.csv, target: bad}\nmodel: {train: linear}\n"


def test_every_plan_is_found_and_nothing_else(tmp_path):
    files = {"a.yaml": PLAN, "deep/er/b.yml": f"\ufeff{PLAN}schedule: 0 6 1 * *\r\n", "policy.yaml": "thresholds: {}"}
    files |= dict.fromkeys(["mlruns/plan.yaml", ".hidden/plan.yaml", "env/lib/plan.yaml"], PLAN) | {
        "env/pyvenv.cfg": ""
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    first, second = find_deployments(tmp_path)
    assert (first.name, first.schedule) == ("cards-uk (a.yaml)", None)
    assert (second.plan, second.schedule.cron, second.schedule.timezone) == ("deep/er/b.yml", "0 6 1 * *", "UTC")


@pytest.mark.parametrize(
    "content",
    [
        PLAN.encode("utf-16"),
        b"---\n# Ours\n  name: a\n  data: {path: a.csv, target: bad}\n  model: {train: linear}\n",
        b'{"name": "a", "data": {"path": "a.csv", "target": "bad"}, "model": {"train": "linear"}}',
    ],
)
def test_a_plan_is_found_however_it_was_saved(tmp_path, content):
    (tmp_path / "plan.yaml").write_bytes(content)
    assert [each.plan for each in find_deployments(tmp_path)] == ["plan.yaml"]


def test_the_repositorys_own_examples_load():
    found = find_deployments(Path(__file__).parents[2])
    assert {"configs/credit.yaml", "configs/monitoring.yaml"} <= {each.plan for each in found}
    assert "consumer-credit-weekly" in {each.name for each in found}


@pytest.mark.parametrize(
    ("more", "flow", "message"),
    [
        ("schedule: 0 6 32 * *", "", "not a cron expression.*day-of-month"),
        ("schedule: monthly", "", "five fields"),
        ("schedule: {cron: 0 6 1 * *, timezone: Europe/Londn}", "", "Did you mean 'Europe/London'"),
        ("stages: [data", "", "not valid YAML"),
        ("", "Deployment(plan='plan.yaml', name='x', stages=['drfit'])", "Did you mean 'drift'"),
        ("", "Deployment(plan='plan.yaml', name='x', shedule='* * * * *')", "Did you mean 'schedule'"),
        ("", "Deployment(plan='gone.yaml', name='x')", "gone.yaml cannot be read"),
        ("", "Deployment(plan='plan.yaml', name='cards/uk')", "Two deployments are called"),
    ],
)
def test_a_mistake_is_named(tmp_path, more, flow, message):
    (tmp_path / "plan.yaml").write_text(PLAN + more)
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/ours.py").write_text(
        f"from secondline.plan.deployment import Deployment\nDEPLOYMENTS = [{flow}]"
    )
    with pytest.raises(BadInput, match=message):
        find_deployments(tmp_path)
