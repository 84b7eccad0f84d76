"""A team's deployment as docs/service.md describes it: PostgreSQL behind both servers, and a password on each."""

import signal
import sys
from contextlib import suppress

import httpx
import psutil
import pytest
from support.postgres import free_port, postgres  # noqa: F401
from support.study import WAIT_AT_GATE, Study, eventually

from secondline.pipeline.environment import OFFLINE

pytestmark = pytest.mark.servers

PASSWORD = "a-team-passw0rd"
REGISTER = """
import joblib, mlflow.sklearn
with mlflow.start_run():
    model = joblib.load("model.joblib")
    options = {"pip_requirements": [], "serialization_format": "cloudpickle"}
    mlflow.sklearn.log_model(model, name="m", registered_model_name="loans", **options)
"""


def answers(address):
    with suppress(httpx.HTTPError):
        return httpx.get(f"{address}/health", trust_env=False).is_success


def test_serve_and_run_use_the_teams_servers(tmp_path, postgres):  # noqa: F811
    study = Study(tmp_path / "workspace", model={"uri": "models:/loans/1"})
    study.add_check("data.gate", WAIT_AT_GATE)
    module, ports = [sys.executable, "-m"], [free_port(), free_port()]
    api, tracking = f"http://127.0.0.1:{ports[0]}/api", f"http://127.0.0.1:{ports[1]}"
    postgres.create_database("prefect")
    prefect_server = study.start(
        *("prefect", "server", "start", "--host", "127.0.0.1", "--port", ports[0], "--no-ui"),
        program=module,
        PREFECT_HOME=str(tmp_path / "prefect"),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=postgres.url("prefect", "asyncpg"),
        PREFECT_SERVER_API_AUTH_STRING=f"admin:{PASSWORD}",
        **OFFLINE,
    )
    (tmp_path / "auth.ini").write_text(
        "[mlflow]\ndefault_permission = READ\nadmin_username = admin\nauth_cache_ttl_seconds = 600\n"
        f"database_uri = {postgres.create_database('users')}\n"
    )
    mlflow_server = study.start(
        *("mlflow", "server", "--app-name", "basic-auth", "--host", "127.0.0.1", "--port", ports[1], "--workers", 1),
        *("--backend-store-uri", postgres.create_database("mlflow"), "--artifacts-destination", tmp_path / "files"),
        program=module,
        cwd=tmp_path,
        MLFLOW_AUTH_CONFIG_PATH=str(tmp_path / "auth.ini"),
        MLFLOW_AUTH_ADMIN_PASSWORD=PASSWORD,
        MLFLOW_FLASK_SERVER_SECRET_KEY="for-this-test",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        **OFFLINE,
    )
    study.env |= {"PREFECT_API_URL": api, "PREFECT_API_AUTH_STRING": f"admin:{PASSWORD}"}
    study.env |= {
        "MLFLOW_TRACKING_URI": tracking,
        "MLFLOW_TRACKING_USERNAME": "admin",
        "MLFLOW_TRACKING_PASSWORD": PASSWORD,
    }
    client = httpx.Client(auth=("admin", PASSWORD), trust_env=False, timeout=120)

    with prefect_server as prefect, mlflow_server as mlflow, client:
        prefect.until(lambda: answers(api))
        mlflow.until(lambda: answers(tracking))
        with study.start("-c", REGISTER, program=[sys.executable], **OFFLINE) as registering:
            registering.finish()
        assert "refuses the password" in study.run(status=4, PREFECT_API_AUTH_STRING="admin:wrong")
        assert "refuses the password" in study.run(status=4, MLFLOW_TRACKING_PASSWORD="wrong")

        (study.root / "open").touch()
        with study.start("serve") as serving:
            serving.until(lambda: "Ctrl-C stops" in serving.output)
            assert serving.output.startswith(
                f"Using the Prefect server at {api}.\nUsing the MLflow store at {tracking}."
            )
            commands = " ".join(word for process in serving.family() for word in process.cmdline())
            assert "runner" in commands and "prefect_server" not in commands and "mlflow" not in commands
            deployment = client.get(f"{api}/deployments/name/secondline/loans").json()["id"]
            flow_run = client.post(f"{api}/deployments/{deployment}/create_flow_run", json={}).json()["id"]

            def state():
                return client.get(f"{api}/flow_runs/{flow_run}").json()["state"]

            eventually(lambda: state()["type"] not in ("SCHEDULED", "PENDING", "RUNNING"))
            assert state()["type"] == "COMPLETED", state()["message"]
            serving.family()
            serving.process.kill()
            serving.finish(-signal.SIGKILL)

        [out] = (study.root / "results/loans").iterdir()
        results = study.results(out)
        run_id, rest = results["mlflow"]["run_id"], f"{tracking}/api/2.0/mlflow"
        logged = client.get(f"{rest}/runs/get", params={"run_id": run_id}).json()["run"]["data"]["metrics"]
        assert {each["key"]: each["value"] for each in logged}.items() >= results["metrics"].items()
        version = client.get(f"{rest}/model-versions/get", params={"name": "loans", "version": 1}).json()
        tags = {each["key"]: each["value"] for each in version["model_version"]["tags"]}
        assert tags["secondline.run"].startswith(tracking) and run_id in tags["secondline.run"]
        assert tags["secondline.findings"] == str(len(results["findings"]))

        (study.root / "open").unlink()
        study.set(seed=1)
        with study.start_run(MLFLOW_HTTP_REQUEST_MAX_RETRIES="0") as running:
            running.until(lambda: len(study.calls("gate")) == 2)
            for process in mlflow.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            (study.root / "open").touch()
            output = running.finish(4)
        assert f"The run could not be logged to {tracking}" in output and "Traceback" not in output
        assert study.results()["seed"] == 1 and "performance.test.auc" in study.results()["metrics"]

    assert not (study.root / "mlruns").exists() and not (study.root / ".secondline/prefect/prefect.db").exists()
    assert not study.files_holding(PASSWORD, "results", "out", ".secondline", "../files")
