"""`secondline serve`, used through a real browser."""

import json
import re
import signal
import socket
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import httpx
import psutil
import pytest
from support.browser import open_page
from support.study import WAIT_AT_GATE, Study, eventually, has_ended, loans

pytestmark = pytest.mark.servers

FLOWS = """
from secondline.plan.deployment import Deployment

DEPLOYMENTS = [
    Deployment(plan="plan.yaml", name="often", stages=["performance"], schedule={schedule}),
]
"""
ZONE = "Pacific/Kiritimati"


class Served:
    def __init__(self, study, output):
        self.study = study
        self.prefect, self.mlflow = re.findall(r"http://\S+", output)
        self.api = httpx.Client(base_url=f"{self.prefect}/api", trust_env=False, timeout=120)
        self.deployments = {each["name"]: each for each in self.post("deployments/filter")}

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def trigger(self, name, **parameters):
        return self.post(f"deployments/{self.deployments[name]['id']}/create_flow_run", parameters=parameters)["id"]

    def ending_of(self, flow_run):
        def ended():
            state = self.api.get(f"flow_runs/{flow_run}").json()["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return eventually(ended)

    def results_of(self, flow_run):
        state = self.ending_of(flow_run)
        assert state["type"] == "COMPLETED", state["message"]
        every = (json.loads(file.read_text()) for file in self.study.root.glob("results/loans/*/results.json"))
        return next(results for results in every if results["prefect"]["flow_run_id"] == flow_run)


def test_serve(tmp_path):
    study = Study(tmp_path / "workspace", stages=["performance"], schedule={"cron": "0 6 1 1 *", "timezone": ZONE})
    study.add_check("data.gate", WAIT_AT_GATE)
    loans(300, 1).assign(bad=lambda rows: (rows["income"] > 0).astype(int)).to_csv(
        study.root / "other.csv", index=False
    )
    (study.root / "flows").mkdir()
    (study.root / "flows/ours.py").write_text(FLOWS.format(schedule={"cron": "* * * * *", "timezone": ZONE}))
    eager = {"PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5"}

    with study.start("serve", "--prefect-port", 0, "--mlflow-port", 0, **eager) as running:
        running.until(lambda: "Ctrl-C stops" in running.output)
        served = Served(study, running.output)
        assert set(served.deployments) == {"loans", "often"}
        assert (
            served.deployments["loans"]["schedules"][0]["schedule"].items()
            >= {"cron": "0 6 1 1 *", "timezone": ZONE}.items()
        )
        listening = [
            each for one in running.family() for each in one.net_connections() if each.status == psutil.CONN_LISTEN
        ]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

        scheduled = a_scheduled_run_stands_for_its_day(served)
        files_outside_the_workspace_are_refused(served, tmp_path)
        with open_page() as page:
            triggered = the_form_starts_a_run_whose_page_leads_to_the_report(served, page)
            mlflow_compares_the_runs(served, page, scheduled, triggered)
            cancelling_stops_the_work(served, page)
            assert page.outside == []

        running.signal(signal.SIGINT)
        assert running.finish(within=30).endswith("Stopped.\n")


def a_scheduled_run_stands_for_its_day(served):
    often = {"id": {"any_": [served.deployments["often"]["id"]]}}
    started = {"state": {"type": {"not_any_": ["SCHEDULED"]}}}
    flow_run = eventually(lambda: served.post("flow_runs/filter", deployments=often, flow_runs=started))[0]
    served.api.post(f"deployments/{served.deployments['often']['id']}/pause_deployment").raise_for_status()
    results = served.results_of(flow_run["id"])
    due = datetime.fromisoformat(flow_run["expected_start_time"]).astimezone(ZoneInfo(ZONE))
    assert flow_run["auto_scheduled"] and due <= datetime.now(UTC)
    assert results["period"] == str(due.date())
    return results


def files_outside_the_workspace_are_refused(served, outside):
    (outside / "model.joblib").write_bytes((served.study.root / "model.joblib").read_bytes())
    state = served.ending_of(served.trigger("loans", model="../model.joblib"))
    assert state["type"] == "FAILED" and "lies outside the workspace" in state["message"]


def the_form_starts_a_run_whose_page_leads_to_the_report(served, page):
    trigger = {"type": "event", "posture": "Reactive", "expect": ["secondline.finding"], "threshold": 1, "within": 0}
    served.post("automations/", name="alert", trigger=trigger, actions=[{"type": "do-nothing"}])

    page.goto(f"{served.prefect}/deployments/deployment/{served.deployments['loans']['id']}/run")
    page.get_by_role("button", name="Select Stage").click()
    page.get_by_role("option", name="performance").click()
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="int").click()
    page.get_by_role("spinbutton").fill("7")
    page.get_by_role("textbox", name="data (Optional)").fill("other.csv")
    # The form reports its values only once it has validated them.
    page.wait_for_timeout(2000)
    with page.expect_response(lambda response: "create_flow_run" in response.url) as created:
        page.get_by_role("button", name="Submit").click()
    flow_run = created.value.json()["id"]
    page.goto("about:blank")
    results = served.results_of(flow_run)
    assert results["seed"] == 7 and list(results["stages"]) == ["performance"]
    assert results["metrics"]["performance.test.auc"] < 0.5
    sentence = results["findings"][0]["sentence"]

    def events(name):
        return served.post("events/filter", filter={"event": {"name": [name]}})["events"]

    assert eventually(lambda: events("secondline.finding"))[0]["payload"]["sentence"] == sentence
    eventually(lambda: events("prefect.automation.triggered"))

    page.goto(f"{served.prefect}/runs/flow-run/{flow_run}")
    page.get_by_text(sentence).wait_for()
    page.get_by_role("tab", name="Task Runs").click()
    page.get_by_role("link", name="performance.calibration").wait_for()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("link", name="findings-loans").click()
    page.get_by_role("cell", name=sentence).wait_for()
    assert results["mlflow"]["run_id"] in page.get_by_role("link", name="MLflow run").get_attribute("href")
    page.goto(page.get_by_role("link", name="Report").get_attribute("href"))
    page.frame_locator("iframe").get_by_text(sentence).first.wait_for()
    return results


def mlflow_compares_the_runs(served, page, *results):
    runs = json.dumps([each["mlflow"]["run_id"] for each in results])
    experiments = json.dumps(list({each["mlflow"]["experiment_id"] for each in results}))
    page.goto(f"{served.mlflow}/#/compare-runs?runs={runs}&experiments={experiments}&workflowType=machine_learning")
    page.get_by_text("Comparing 2 Runs from 1 Experiment").first.wait_for()
    page.get_by_role("row").filter(has_text="performance.test.auc").wait_for()
    for each in results:
        page.get_by_text(re.compile(rf"^{round(each['metrics']['performance.test.auc'], 3)}$")).first.wait_for()


def cancelling_stops_the_work(served, page):
    flow_run = served.trigger("loans")
    [worker] = eventually(lambda: served.study.calls("gate"))
    page.goto(f"{served.prefect}/runs/flow-run/{flow_run}")
    page.get_by_role("button", name="Open menu").click()
    page.get_by_role("menuitem", name="Cancel").click()
    page.get_by_role("button", name="Cancel Flow Run").click()
    assert served.ending_of(flow_run)["type"] == "CANCELLED"
    page.goto("about:blank")
    eventually(lambda: has_ended(worker), within=30)
    client = served.study.mlflow()
    experiment = client.get_experiment_by_name("loans").experiment_id
    eventually(lambda: client.search_runs([experiment], "attributes.status = 'KILLED'"), within=30)


def test_a_port_in_use_gets_a_clear_message(tmp_path):
    study = Study(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = study.command("serve", "--prefect-port", 0, "--mlflow-port", port, status=2)
    assert output.endswith(f"Port {port} cannot be used (address already in use): choose another with --mlflow-port.\n")
