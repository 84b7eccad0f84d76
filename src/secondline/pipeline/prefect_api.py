"""The Prefect server that a run talks to: the team's, or one started for the workspace."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import certifi
import httpx

from secondline.core.faults import Fault, cause_of, without_passwords
from secondline.core.files import write_text
from secondline.pipeline.environment import LOOPBACK
from secondline.pipeline.processes import Process, ProcessGroup
from secondline.pipeline.workspace import Workspace

_FOR_ONE_RUN = {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}


def team_api() -> str:
    return os.environ.get("PREFECT_API_URL", "").rstrip("/")


def require_team_api(workspace: Workspace) -> None:
    """Raises Fault unless the team's server answers and takes the password."""
    os.environ.setdefault("PREFECT_HOME", str(workspace.prefect_home))
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    where = f"The Prefect server at {without_passwords(team_api())}"
    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}), get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        if error.response.status_code in (401, 403):
            raise Fault(f"{where} refuses the password: set PREFECT_API_AUTH_STRING to user:password.") from None
        raise Fault(f"{where} answers with status {error.response.status_code}. Its address ends in /api.") from None
    except Exception as error:
        raise Fault(f"{where} cannot be reached: {cause_of(error)}.") from None


def start_server(group: ProcessGroup, workspace: Workspace, listener: socket.socket, *, with_ui: bool) -> Process:
    """Start it without waiting, and point this process and its children at it. Prefect reads that on import."""
    home = workspace.prefect_home
    origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_API_URL=f"{origin}/api",
        PREFECT_API_SSL_CERT_FILE=str(_one_certificate(home)),
    )
    if password := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        os.environ["PREFECT_API_AUTH_STRING"] = password
    database = home / "prefect.db"
    settings = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        # By default any page open in the user's browser could call the API.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "30",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR",
    } | ({} if with_ui else _FOR_ONE_RUN)
    with listener:
        descriptor = listener.fileno()
        return group.start(
            f"{__package__}.programs.prefect_server", descriptor, database, env=settings, pass_fds=[descriptor]
        )


def wait_for_http(group: ProcessGroup, server: Process, health: str, what: str) -> None:
    with httpx.Client(trust_env=False, timeout=2) as client:

        def healthy() -> bool:
            with suppress(httpx.HTTPError):
                return client.get(health).is_success
            return False

        group.wait_until(healthy, server, what)


def _one_certificate(home: Path) -> Path:
    """Each task makes several clients, and each client parses every trusted certificate, even for plain HTTP."""
    path, end = home / "unused.pem", "-----END CERTIFICATE-----\n"
    write_text(path, certifi.contents().partition(end)[0] + end)
    return path
