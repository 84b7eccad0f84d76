"""The Prefect server, the MLflow UI and a runner for the workspace's deployments."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from secondline.core.faults import Fault
from secondline.core.urls import masked
from secondline.pipeline.environment import LOOPBACK
from secondline.pipeline.prefect_api import LocalServer, require_team_api, team_api, use_workspace_home, wait_for_http
from secondline.pipeline.processes import ProcessGroup, ask_to_stop, has_ended, listen
from secondline.pipeline.run import require_writable
from secondline.pipeline.workspace import Workspace
from secondline.tracking.store import UI_VARIABLE, Store


@dataclass(frozen=True)
class Service:
    addresses: dict[str, str]
    log: Path
    members: dict[str, psutil.Process]

    def watch(self) -> None:
        """Until Ctrl-C. Raises Fault if a member ends first."""
        while True:
            for name, member in self.members.items():
                if has_ended(member):
                    raise Fault(f"{name} has stopped: see {self.log}.")
            time.sleep(0.5)


@contextmanager
def serving(workspace: Workspace, prefect_port: int, mlflow_port: int, runs_at_once: int) -> Iterator[Service]:
    """Call `prepare_environment` first. Yields once everything answers."""
    tracking, own_prefect = Store.of(workspace.mlruns), not team_api()
    require_writable(workspace.state, "The workspace")
    with ExitStack() as stack:
        prefect_socket = stack.enter_context(listen(prefect_port, "--prefect-port")) if own_prefect else None
        if tracking.is_local:
            with listen(mlflow_port, "--mlflow-port") as probe:
                mlflow_port = probe.getsockname()[1]
            os.environ[UI_VARIABLE] = f"http://{LOOPBACK}:{mlflow_port}"
        tracking.require_reachable()
        if not own_prefect:
            use_workspace_home(workspace)
            require_team_api()
        group = stack.enter_context(ProcessGroup(workspace.new_log("-serve")))
        members = {}
        if prefect := prefect_socket and LocalServer(group, workspace, prefect_socket, with_ui=True):
            prefect.begin()
            members["The Prefect server"] = prefect.process
        if tracking.is_local:
            members["The MLflow UI"] = _start_mlflow_ui(group, tracking, mlflow_port)
        servers = list(members.values())
        stack.callback(ask_to_stop, servers, 2)
        if prefect:
            prefect.wait()
        ready = Path(stack.enter_context(tempfile.TemporaryDirectory()), "ready")
        members["The runner"] = runner = group.start(f"{__package__}.programs.runner", ready, runs_at_once, own_prefect)
        stack.callback(_stop_runs, runner)
        group.wait_until(ready.exists, runner, "The runner")
        if tracking.is_local:
            wait_for_http(group, members["The MLflow UI"], f"{tracking.ui}/health", "The MLflow UI")
        prefect_ui = masked(team_api().removesuffix("/api"))
        yield Service({"Prefect": prefect_ui, "MLflow": tracking.ui or tracking.shown}, group.log, members)


def _start_mlflow_ui(group: ProcessGroup, tracking: Store, port: int) -> psutil.Process:
    tracking.client()
    options = [
        "--backend-store-uri",
        tracking.uri,
        "--default-artifact-root",
        tracking.artifacts,
        "--no-serve-artifacts",
    ]
    options += ["--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning --timeout-graceful-shutdown 1"]
    # Neither is of use here: one starts a dozen processes, and the other leads to outside language models.
    unused = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    return group.start("mlflow", "server", *options, env=unused | {"MLFLOW_LOGGING_LEVEL": "ERROR"})


def _stop_runs(runner: psutil.Process) -> None:
    """Runs in progress get a moment to close their records, while the servers still answer."""
    with suppress(psutil.NoSuchProcess):
        runs = psutil.Process(runner.pid).children()
        for run in runs:
            run.terminate()
        psutil.wait_procs(runs, timeout=5)
        runner.kill()
