import os
import sys

import pandas as pd
import pytest
from support.study import Study, loans

from secondline import BadInput, Case
from secondline.checks.execution import Unit
from secondline.checks.step import Resource
from secondline.pipeline import environment
from secondline.pipeline.priority import Priorities
from secondline.pipeline.privacy import scrub
from secondline.pipeline.request import Request
from secondline.pipeline.validation import require_confined
from secondline.pipeline.workspace import Workspace


def test_a_served_run_reaches_only_the_workspaces_own_files(tmp_path):
    study = Study(tmp_path / "workspace")
    workspace = Workspace(study.root)
    (tmp_path / "secret.csv").touch()
    (study.root / "link.csv").symlink_to(tmp_path / "secret.csv")
    assert workspace.confined("tasks/../test.csv") == study.root / "test.csv"
    for path in ("../secret.csv", tmp_path / "secret.csv", "link.csv", "../workspace2/a", "mlruns/a", ".secondline/a"):
        with pytest.raises(BadInput, match="outside the workspace"):
            workspace.confined(path)

    request = Request(study.root / "plan.yaml")
    require_confined(request, request.read(), workspace)
    study.set(data=study.plan["data"] | {"test": "li*.csv"})
    with pytest.raises(BadInput, match=r"secret\.csv lies outside"):
        require_confined(request, request.read(), workspace)


def test_errors_lose_private_values_and_passwords_and_keep_the_rest():
    long_name = "Bartholomew Featherstonehaugh-Cholmondeley the Third of Little Snoring"
    rows = loans(60, 0).assign(number=range(770_000, 770_060), holder=["Ann O'Neil", long_name] * 30)
    private = {"ignore": ["account", "number"], "group": "holder"}
    case = Case(lambda frame: frame["debt"] * 0 + 0.5, test=rows, target="bad", **private)
    message = "ACC-0-00007, 770003.0 and Ann O'Neil, of 60 rows, at postgresql://ann:p@ss@db/x"
    hidden = "[private], [private] and [private], of 60 rows, at postgresql://ann:***@db/x"
    assert scrub(message, case) == hidden
    assert "Bartholomew" not in scrub(repr(pd.Series([long_name])), case)
    assert scrub('  File "a.py", line 770003, in f', case) == '  File "a.py", line 770003, in f'


def test_what_others_wait_for_starts_first_and_then_what_took_longest(tmp_path):
    shared = Resource(name="shared", measure=print)
    others = [Resource(name="user", measure=print, needs=[shared]), Resource(name="alone", measure=print)]
    steps, units = {step.name: step for step in [shared, *others]}, [Unit("alone"), Unit("shared")]
    priorities = Priorities(steps, tmp_path / "timings")
    assert max(units, key=priorities.of).step == "shared"
    assert priorities.of(Unit("alone")) > priorities.of(Unit("alone", (1,)))
    priorities.note(Unit("alone"), 50)
    priorities.save()
    assert max(units, key=Priorities(steps, tmp_path / "timings").of).step == "alone"


def test_loopback_passes_by_a_companys_proxy_and_telemetry_is_off(monkeypatch):
    monkeypatch.setattr(os, "environ", {"NO_PROXY": "intranet", "PREFECT_SERVER_ANALYTICS_ENABLED": "true"})
    environment.prepare_environment()
    assert os.environ["no_proxy"] == "intranet,127.0.0.1" and os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false"


def test_an_unforeseen_error_is_not_taken_for_a_finding(tmp_path):
    study = Study(tmp_path)
    broken = "import secondline.pipeline.cache as cache; cache.cached_files = lambda _: {}['ACC' + '-1']"
    with study.start(
        "-c", f"{broken}; from secondline.cli.app import main; main()", "cache", program=[sys.executable]
    ) as running:
        output = running.finish(4)
    assert output.endswith("secondline: an unexpected KeyError stopped the command.\n") and "ACC-1" not in output
