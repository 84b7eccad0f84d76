"""Follow the README and the tutorial as a reader would, with the commands that the pages themselves show."""

import json
import os
import re
import shlex
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import yaml

from support.manual import README, TUTORIAL, blocks, merged
from support.study import eventually, started

THEIR_SERVERS = ("PREFECT_", "MLFLOW_", "DASK_")


class Reader:
    def __init__(self, folder):
        self.folder, self.output = Path(folder), ""
        self.folder.mkdir(parents=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(THEIR_SERVERS)}
        self.env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "110"}

    def follow(self, page):
        for block in (each for each in blocks(page) if each.runs):
            if file := block.file("write"):
                (self.folder / file).write_text(block.text, "utf-8")
            elif file := block.file("merge into"):
                plan = merged(yaml.safe_load((self.folder / file).read_text("utf-8")), yaml.safe_load(block.text))
                (self.folder / file).write_text(yaml.safe_dump(plan), "utf-8")
            elif block.language == "sh":
                self.output = "".join(self.enter(words) for words in block.commands())
            elif block.language == "text":
                assert not (absent := not_printed(block.text, self.output)), f"{block} shows {absent}:\n{self.output}"
            else:
                assert page == README, f"{block} does not say what the reader does with it."

    def enter(self, words):
        serves = words == ["secondline", "serve"]
        # The usual ports may be in use.
        ports = ["--prefect-port", "0", "--mlflow-port", "0"] if serves else []
        with started(
            ["sh", "-c", f"exec {shlex.join([*words, *ports])}"], self.folder, self.env, self.folder.parent
        ) as running:
            if serves:
                running.until(lambda: "Ctrl-C stops" in running.output)
                self.bring_the_next_run_forward(re.findall(r"http://\S+", running.output)[0])
                running.signal(signal.SIGINT)
            output = running.finish()
        print(f"$ {shlex.join(words)}\n{output}", flush=True)
        return output

    def bring_the_next_run_forward(self, prefect):
        """The run that the schedule has made for the first of next month starts now, and must complete."""
        with httpx.Client(base_url=f"{prefect}/api", trust_env=False, timeout=120) as api:

            def post(path, **body):
                return api.post(path, json=body).raise_for_status().json()

            def ending():
                state = api.get(f"flow_runs/{run['id']}").json()["state"]
                return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

            planned = {"state": {"type": {"any_": ["SCHEDULED"]}}}
            run = eventually(lambda: post("flow_runs/filter", flow_runs=planned, sort="EXPECTED_START_TIME_ASC"))[0]
            due = datetime.fromisoformat(run["expected_start_time"]).astimezone(ZoneInfo("Europe/London"))
            assert run["auto_scheduled"] and (due.day, due.hour, due.minute) == (1, 6, 0)
            now = {"type": "SCHEDULED", "state_details": {"scheduled_time": datetime.now(UTC).isoformat()}}
            post(f"flow_runs/{run['id']}/set_state", state=now, force=True)
            state = eventually(ending)
        assert state["type"] == "COMPLETED", state["message"]
        [results] = self.folder.glob("results/*/*/results.json")
        assert json.loads(results.read_text("utf-8"))["period"] == str(due.date())


def not_printed(shown, output):
    """The lines of a page's excerpt that the command did not print.

    Figures and wrapping vary from one machine to another, so only the first two words of each entry are compared.
    """

    def openings(text):
        return [re.sub(r"\d[\d,.]*", "0", line).split()[:2] for line in text.splitlines()]

    entries = "\n".join(line for line in shown.splitlines() if re.match(r" {0,2}[^ .]", line))
    return [" ".join(words) for words in openings(entries) if words not in openings(output)]


def main():
    """For .ci/clean-install, whose environment has no pytest."""
    for page in (README, TUTORIAL):
        Reader(Path(page.stem).resolve()).follow(page)
    for example in (block for block in blocks(README) if block.language == "python"):
        exec(example.text, {})
    print("The README and the tutorial ran.")
