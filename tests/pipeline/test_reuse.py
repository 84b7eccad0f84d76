"""The cache, through the flow's own dispatcher and worker code but with no server."""

import os
import pickle
import sys
from datetime import date

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support.study import INPUTS, Study, loans

from secondline.checks.execution import Receipt
from secondline.core.faults import Fault
from secondline.core.outcome import Status
from secondline.pipeline.cache import cached_files, trim
from secondline.pipeline.dispatch import Dispatcher
from secondline.pipeline.processes import own_memory
from secondline.pipeline.request import Request
from secondline.pipeline.store import LARGE_BYTES, FileStore, load, save
from secondline.pipeline.validation import prepare
from secondline.pipeline.worker import perform
from secondline.pipeline.workspace import Workspace

FIT = "benchmarks (linear, 0)"


def work(study):
    """The titles of the units that had to run, and the outcome."""
    request, workspace, ran = Request(study.root / "plan.yaml"), Workspace(study.root), set()
    with workspace.claim() as folder:
        dispatcher = Dispatcher(prepare(request, request.read(), workspace, date.today()), folder)
        dispatcher.brief()
        while dispatcher.waiting:
            unit = dispatcher.take_next()
            ran.add(unit.title)
            dispatcher.finish(unit, perform(pickle.dumps(dispatcher.ticket(unit))))
        return ran, dispatcher.outcome()


@pytest.fixture(autouse=True)
def only_the_studys_modules(monkeypatch, tmp_path):
    """The tests' own modules would otherwise count as the team's."""
    from secondline.pipeline import validation, versions

    def theirs():
        return {file: module for file, module in versions.own_modules().items() if file.startswith(str(tmp_path))}

    monkeypatch.setattr(validation, "own_modules", theirs)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def test_each_change_redoes_what_depends_on_it_and_no_more(tmp_path):
    study = Study(tmp_path, benchmarks=["linear"], stages=["performance.metrics", "performance.comparison"])
    study.add_check("data.ours")
    everything, _ = work(study)
    assert {FIT, "benchmarks", "performance.metrics", "performance.comparison", "data.ours"} <= everything

    def redone():
        ran, outcome = work(study)
        assert outcome.metrics == study.in_process().metrics
        return ran

    study.set(purpose="Other words.", schedule="0 6 1 * *", time_limit=500)
    assert redone() == set()
    study.add_check("data.ours", "context.rng().random()")
    assert redone() == {"data.ours"}
    loans(300, 2).to_csv(tmp_path / "test.csv", index=False)
    assert redone() == everything - {FIT}
    train = loans(400, 0)
    joblib.dump(LogisticRegression(C=0.01).fit(train[INPUTS], train["bad"]), tmp_path / "model.joblib")
    assert redone() == everything - {FIT}
    train.loc[7, "debt"] += 0.001
    train.to_csv(tmp_path / "train.csv", index=False)
    assert redone() == everything
    study.set(seed=1)
    assert redone() == everything
    study.set(data=study.plan["data"] | {"protected": ["income"]})
    assert redone() == everything


def test_settings_and_a_teams_helper_module_are_part_of_the_key(tmp_path, monkeypatch):
    study = Study(tmp_path)
    (tmp_path / "our_helper.py").write_text("LIMIT = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    settings = "from secondline.core.settings import Settings\nclass Ours(Settings):\n    top: int = 1"
    study.add_check("data.ours", more="settings=Ours", header=f"import our_helper\n{settings}")
    try:
        work(study)
        study.set(checks={"data.ours": {"top": 2}})
        assert work(study)[0] == {"data.ours"}
        (tmp_path / "our_helper.py").write_text("LIMIT = 22\n")
        assert "data.ours" in work(study)[0]
    finally:
        del sys.modules["our_helper"]


def test_a_value_made_while_a_wanted_resource_was_broken_is_not_reused(tmp_path):
    study = Study(tmp_path, stages=[])
    flaky = "FLAKY = Resource(name='flaky', measure=lambda context: (HERE / 'fixed').stat())"
    study.add_check("data.ours", more="wants=[FLAKY]", header=flaky)
    assert work(study)[1].crashed
    (tmp_path / "fixed").touch()
    ran, outcome = work(study)
    assert ran == {"flaky", "data.ours"} and not outcome.crashed


def test_a_skipped_check_is_not_rerun_but_a_file_that_was_cut_short_is(tmp_path):
    study = Study(tmp_path)
    study.add_check("data.ours", "raise NotApplicable('Not here.')", header="from secondline import NotApplicable")
    work(study)
    ran, outcome = work(study)
    assert not ran and outcome.stages["data"].reason == "Not here."
    for file, size in cached_files(Workspace(tmp_path)).items():
        os.truncate(file, size - 1)
    assert work(study)[0] == {"data.ours", "performance.metrics"}


def test_a_cache_that_cannot_be_written_stops_the_run_and_blames_no_check(tmp_path):
    study = Study(tmp_path)
    (tmp_path / ".secondline").mkdir()
    (tmp_path / ".secondline/cache").touch()
    with pytest.raises(Fault, match="Work cannot be saved in"):
        work(study)


def test_a_worker_keeps_small_values_and_lets_go_of_large_ones_that_it_does_not_need(tmp_path):
    keys, loaded = {name: (name, "") for name in ("small", "large", "needed")}, {}
    store = FileStore(tmp_path, keys, loaded)
    for name, size in {"small": 10, "large": LARGE_BYTES, "needed": LARGE_BYTES}.items():
        store.keep((name, None), np.ones(size, np.uint8), Receipt(Status.DONE))
        assert store[name, None].sum() == size
    FileStore(tmp_path, {"needed": keys["needed"]}, loaded).forget_large_values()
    assert set(loaded) == {store.path((name, None)) for name in ("small", "needed")}


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the system does not tell mapped pages apart.")
def test_mapped_rows_do_not_count_against_a_workers_memory_limit(tmp_path):
    size = 100_000_000
    save(np.ones(size, np.uint8), tmp_path / "rows")
    before, rows = own_memory(os.getpid()), load(tmp_path / "rows")
    assert rows.all() and own_memory(os.getpid()) - before < size / 2
    copied = rows.copy()
    assert own_memory(os.getpid()) - before > copied.nbytes / 2


def test_running_out_of_memory_is_retried_once(tmp_path):
    study = Study(tmp_path, stages=[])
    study.add_check("data.ours", "bytes(2**60)")
    assert "MemoryError" in work(study)[1].stages["data"].reason
    assert len(study.calls("ours")) == 2


def test_the_cache_drops_what_was_used_longest_ago_but_not_under_a_live_run(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.cache.mkdir(parents=True)
    for age, name in enumerate([".half-written", "new", "middle", "old"]):
        (workspace.cache / name).write_bytes(bytes(100))
        os.utime(workspace.cache / name, (1e9 - age, 1e9 - age))
    with workspace.claim():
        assert not trim(workspace, 0) and len(cached_files(workspace)) == 4
    assert trim(workspace, 250)
    assert [file.name for file in cached_files(workspace)] == ["new", "middle"]
    study = Study(tmp_path)
    assert "200 bytes in 2 files. Its limit is 1.0 MB" in study.command("cache", SECONDLINE_CACHE_LIMIT="1MB")
    assert study.command("cache", "clear") == "Removed 200 bytes in 2 files.\n"
    assert not cached_files(workspace)
