import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.studies import write_plan

from secondline.core.errors import BadInput
from secondline.plan.json_schema import plan_schema
from secondline.plan.plan import Plan
from secondline.plan.reach import overridden, plan_paths
from secondline.plan.reading import read_plan

ROOT = Path(__file__).parents[2]
START = "name: x\nmodel: {train: linear}\n"
DATA = "data: {path: a.csv, target: y}\n"
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (START + DATA + "sead: 1", "unknown key 'sead'. Did you mean 'seed'"),
        (START + "data: {path: a.csv, target: y, format: {decimals: ','}}", "Did you mean 'decimal'"),
        (START + "data: {train: a.csv, target: y}", "either `path`, or `train` and `test`"),
        (START + "data: {path: a.csv, target: y, split: time}", "needs the column in `time`"),
        (START + "data: {path: a.csv, target: y, format: {encoding: klingon}}", "no encoding called"),
        ("name: x\nmodel: {train: linear, path: m.pkl}\n" + DATA, "exactly one of"),
        (START + DATA + "seed: 1\nseed: 2", r"line 5.*'seed' is given twice"),
        ("- a\n- b", "must hold keys"),
        ("name: " + "[" * 5000, "deeper than the limit of 32"),
        ("a: &a [*a]", "aliases pass the limit"),
        (LAUGHS, "aliases pass the limit"),
        ("#" * 2**20 + "\n", "limit of 1 MiB"),
        ("name: !!python/name:os.getcwd", "not valid YAML"),
        ("name: 2024-13-45", "impossible date"),
    ],
    ids=range(14),
)
def test_bad_plans_name_their_fault(text, cause, tmp_path):
    (tmp_path / "plan.yaml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_plan(tmp_path / "plan.yaml")


def test_lists_of_one_and_keys_left_empty(tmp_path):
    (tmp_path / "plan.yaml").write_text(
        START + "data:\n  path: a.csv\n  target: y\n  protected: sex\n  missing:\ndecision:\n"
    )
    plan = read_plan(tmp_path / "plan.yaml")
    assert plan.data.protected == ("sex",)
    dumped = plan.model_dump(mode="json", exclude_defaults=True)
    assert dumped["data"]["path"] == "a.csv" and Plan.parse(dumped, "dump") == plan


def test_paths_and_overrides(tmp_path):
    top = {"policy": "p.yaml", "own_checks": ["../c.py"]}
    samples = {"now": {"url": "sqlite:///d.db", "query": "select 1"}}
    test = {"path": "b.csv", "format": {"decimal": ","}}
    plan = read_plan(
        write_plan(tmp_path, {"function": "f.py:p", "code": "g.py"}, top, train="a.csv", test=test, samples=samples)
    )
    names = ["a.csv", "b.csv", "d.db", "f.py", "g.py", "p.yaml", "../c.py"]
    assert set(plan_paths(plan, tmp_path)) == {(tmp_path / name).resolve() for name in names}
    other = overridden(plan, data=Path("new.csv"), model="models:/m/2")
    assert (other.data.test.path.name, other.data.test.format.decimal) == ("new.csv", ",")
    assert (other.model.uri, other.model.function, other.data.train) == ("models:/m/2", None, plan.data.train)


def test_published_schema_is_current_and_tells_good_plans_from_bad():
    published = (ROOT / "docs" / "plan.schema.json").read_text()
    assert published == plan_schema(), "run: python -m secondline.plan.json_schema > docs/plan.schema.json"
    validator = jsonschema.Draft202012Validator(json.loads(published))
    good = START + "data: {path: a.csv, target: y, split: time, time: t, ignore: id, format: {separator: tab}}\n"
    validator.validate(yaml.safe_load(good + "schedule: '0 6 1 * *'"))
    assert not validator.is_valid(yaml.safe_load(good + "sead: 1"))


def test_building_a_case_loads_no_service_and_changes_no_global_state():
    script = """
import logging, os, sys, warnings
import numpy, pandas, pyarrow, scipy.special
state = lambda: (list(sys.path), dict(os.environ), logging.root.level, list(logging.root.handlers))
before = state()
import secondline, secondline.plan.building
secondline.Case(lambda f: f["p"], test=pandas.DataFrame({"p": [0.2, 0.7], "y": [0, 1]}), target="y")
heavy = {"mlflow", "prefect", "dask", "lightgbm", "xgboost", "onnxruntime", "statsmodels", "sqlalchemy", "sklearn"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
