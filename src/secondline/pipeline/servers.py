"""The local Prefect server and Dask cluster of one run."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from joblib import cpu_count

LOOPBACK = "127.0.0.1"
START_SECONDS = 180


@contextmanager
def prefect_server(workspace: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start a server without waiting for it, and point this process and its children at it."""
    home = workspace / ".secondline" / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    os.environ.update(PREFECT_HOME=str(home), PREFECT_API_URL=f"http://{LOOPBACK}:{port}/api")
    command = [sys.executable, "-m", "uvicorn", "--factory", "prefect.server.api.server:create_app"]
    command += ["--host", LOOPBACK, "--port", str(port), "--log-level", "warning", "--timeout-graceful-shutdown", "1"]
    light = {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT__SERVER_FINAL": "1", "PREFECT_UI_ENABLED": "0"}
    light["PREFECT_SERVER_REGISTER_BLOCKS_ON_START"] = "false"
    with (home / "server.log").open("wb") as log:
        server = subprocess.Popen(command, env=os.environ | light, stdout=log, stderr=log)
    try:
        yield server
    finally:
        server.terminate()
        try:
            server.wait(5)
        except subprocess.TimeoutExpired:
            server.kill()


def wait_until_healthy(server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            try:
                client.get(f"{os.environ['PREFECT_API_URL']}/health").raise_for_status()
                return
            except httpx.HTTPError:
                time.sleep(0.1)
    raise RuntimeError(f"The Prefect server did not start: see {os.environ['PREFECT_HOME']}/server.log.")


def local_cluster(workers: int | None) -> Any:
    """One spawned process a core, with one thread each."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers or cpu_count(),
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0", "dashboard": False},
        memory_limit=0,
        silence_logs=50,
    )
