"""A small workspace, and the real command run in it as a separate process."""

import json
import os
import sqlite3
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
import yaml
from sklearn.linear_model import LogisticRegression

import secondline

PATIENCE = 600
"""Seconds. Generous, since the machine may be busy."""
COMMAND = [sys.executable, "-P", "-c", "from secondline.cli.app import main; main()"]
INPUTS = ["income", "debt"]

_CHECK = """\
import os, time
from pathlib import Path
from secondline.checks.step import Check, Resource
from secondline.core.result import Result

HERE = Path({root!r})
{header}

def measure(context):
    with (HERE / "{name}.calls").open("a") as calls:
        print(os.getpid(), file=calls)
{body}
    return Result(metrics={{"{name}": float(context.rng().random())}})

CHECK = Check(name="{check}", title="Ours", about="A team's check.", measure=measure, {more})
"""
WAIT_AT_GATE = 'while not (HERE / "open").exists(): time.sleep(0.05)'


def loans(rows, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=INPUTS)
    frame["debt"] += shift
    frame["bad"] = (rng.random(rows) < 1 / (1 + np.exp(1 + frame["income"] - frame["debt"]))).astype(int)
    return frame.assign(account=[f"ACC-{seed}-{row:05d}" for row in range(rows)])


class Study:
    def __init__(self, root, **keys):
        self.root = Path(root).resolve()
        self.root.mkdir(exist_ok=True)
        train = loans(400, 0)
        train.to_csv(self.root / "train.csv", index=False)
        loans(300, 1).to_csv(self.root / "test.csv", index=False)
        self.model = LogisticRegression().fit(train[INPUTS], train["bad"])
        joblib.dump(self.model, self.root / "model.joblib")
        data = {"train": "train.csv", "test": "test.csv", "target": "bad", "ignore": ["account"]}
        self.plan = {"name": "loans", "data": data, "model": {"path": "model.joblib"}, "benchmarks": []}
        self.set(**{"stages": ["performance.metrics"]} | keys)
        theirs = ("PREFECT_", "MLFLOW_", "DASK_", "DO_NOT_TRACK", "GX_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        self.env |= {"PYTHONPATH": str(Path(secondline.__file__).parents[1]), "COLUMNS": "200"}

    def set(self, **keys):
        self.plan |= keys
        (self.root / "plan.yaml").write_text(yaml.safe_dump(self.plan))

    def add_check(self, check, body="pass", more="", header=""):
        """A team's own check that notes each call, runs `body`, and gives one seeded metric."""
        name, body = check.partition(".")[2], textwrap.indent(textwrap.dedent(body).strip(), "    ")
        file = Path("tasks", f"{name}.py")
        (self.root / "tasks").mkdir(exist_ok=True)
        code = _CHECK.format(root=str(self.root), name=name, check=check, body=body, more=more, header=header)
        (self.root / file).write_text(code)
        if check not in self.plan["stages"]:
            self.set(stages=[*self.plan["stages"], check], own_checks=[*self.plan.get("own_checks", []), str(file)])

    def calls(self, name):
        """The id of the process behind each call of a team's check."""
        file = self.root / f"{name}.calls"
        return [int(line) for line in file.read_text().split()] if file.exists() else []

    def start(self, *arguments, program=COMMAND, cwd=None, **env):
        return started([*program, *map(str, arguments)], cwd or self.root, self.env | env, self.root)

    def start_run(self, *options, out="out", **env):
        return self.start("run", "plan.yaml", "--out", out, "--workers", 1, *options, **env)

    def run(self, *options, out="out", status=0, **env):
        with self.start_run(*options, out=out, **env) as running:
            return running.finish(status)

    def command(self, *arguments, status=0, **env):
        with self.start(*arguments, **env) as running:
            return running.finish(status)

    def results(self, out="out"):
        return json.loads((self.root / out / "results.json").read_text())

    def in_process(self):
        """The same checks with no server, one after another."""
        from secondline.checks.schedule import Schedule
        from secondline.plan.building import build_agenda, build_case
        from secondline.plan.reading import read_plan

        plan = read_plan(self.root / "plan.yaml")
        return Schedule(build_case(plan, self.root), build_agenda(plan, self.root), {}).run_here()

    def mlflow(self):
        from secondline.tracking.store import Store

        return Store(f"sqlite:///{self.root}/mlruns/mlflow.db", self.root / "mlruns", True).client()

    def prefect_rows(self, query, *values):
        with closing(sqlite3.connect(self.root / ".secondline/prefect/prefect.db", timeout=60)) as database:
            return database.execute(query, values).fetchall()

    def task_states(self, out="out"):
        flow_run = self.results(out)["prefect"]["flow_run_id"]
        return dict(self.prefect_rows("select name, state_type from task_run where flow_run_id = ?", flow_run))

    def files_holding(self, text, *folders):
        files = (file for folder in folders for file in (self.root / folder).rglob("*") if file.is_file())
        return [file for file in files if text.encode() in file.read_bytes()]


class Running:
    def __init__(self, process, log):
        self.process, self._log, self._family = process, log, {psutil.Process(process.pid)}

    @property
    def output(self):
        return self._log.read_text()

    def family(self):
        """The process and each descendant seen so far, as long as it lives."""
        for member in list(self._family):
            with suppress(psutil.NoSuchProcess):
                if member.is_running() and member.pid == self.process.pid:
                    self._family.update(member.children(recursive=True))
        return [member for member in self._family if _lives(member)]

    def until(self, condition):
        """Wait for it while the process runs."""

        def reached():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.output
            return value

        return eventually(reached)

    def finish(self, status=0, within=PATIENCE):
        """Its output, once it has ended with this status and left no process behind."""
        self.family()
        assert self.process.wait(within) == status, self.output
        eventually(lambda: not self.family(), within=30)
        return self.output

    def signal(self, number):
        """To its process group, as a terminal sends Ctrl-C."""
        self.family()
        os.killpg(self.process.pid, number)


@contextmanager
def started(command, cwd, env, logs):
    log = logs / f"{uuid.uuid4().hex}.output"
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=file, stderr=file, start_new_session=True)
    running = Running(process, log)
    try:
        yield running
    finally:
        for member in running.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def eventually(condition, within=PATIENCE):
    deadline = time.monotonic() + within
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.2)
    return value


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return not _lives(psutil.Process(pid))
    return True


def _lives(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
