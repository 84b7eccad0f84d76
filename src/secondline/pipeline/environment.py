"""The environment that keeps libraries quiet and offline. They read it on import, so set it first."""

import os
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"

OFFLINE = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
_DEFAULTS = {
    "DASK_LOGGING__DISTRIBUTED": "critical",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # Their own retries would take minutes to report a server that is down.
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "PREFECT_CLIENT_MAX_RETRIES": "3",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    # Each task would send a line to say that it has finished, which its state says too.
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    # A file in the workspace must not shadow a module in the processes started from it.
    "PYTHONSAFEPATH": "1",
    "PYTHONWARNINGS": "ignore",
}


def prepare_environment() -> None:
    os.environ.update(OFFLINE)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    # A company's proxy would otherwise be sent the traffic between this machine's own processes.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if direct != "*" and LOOPBACK not in direct.split(","):
        os.environ.update(dict.fromkeys(["no_proxy", "NO_PROXY"], f"{direct},{LOOPBACK}".lstrip(",")))


def is_remote(address: str) -> bool:
    """Whether a URL, or a bare host and port, leads off this machine."""
    host = urlsplit(address if "://" in address else f"//{address}").hostname
    return host not in (None, LOOPBACK, "localhost", "::1")
