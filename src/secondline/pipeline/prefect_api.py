"""The Prefect server that a run talks to: the team's, or one started for the workspace."""

import os
import socket
from contextlib import suppress

import certifi
import httpx
import psutil

from secondline.core.faults import Fault, cause_of
from secondline.core.files import write_text
from secondline.core.urls import masked
from secondline.pipeline.environment import LOOPBACK
from secondline.pipeline.processes import ProcessGroup
from secondline.pipeline.workspace import Workspace

_FOR_ONE_RUN = {
    "PREFECT__SERVER_EPHEMERAL": "1",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    # It would import every installed integration, to tell whether their blocks have changed.
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    # Nobody is watching, and it writes what it holds as it stops.
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "30",
}


def team_api() -> str:
    return os.environ.get("PREFECT_API_URL", "").rstrip("/")


def use_workspace_home(workspace: Workspace) -> None:
    """Call before Prefect is imported."""
    os.environ.setdefault("PREFECT_HOME", str(workspace.prefect_home))


def require_team_api() -> None:
    """Raises Fault unless the team's server answers and takes the password."""
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    where = f"The Prefect server at {masked(team_api())}"
    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}), get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        if error.response.status_code in (401, 403):
            raise Fault(f"{where} refuses the password: set PREFECT_API_AUTH_STRING to user:password.") from None
        raise Fault(f"{where} answers with status {error.response.status_code}. Its address ends in /api.") from None
    except Exception as error:
        raise Fault(f"{where} cannot be reached: {cause_of(error)}.") from None


class LocalServer:
    """On standby until `begin`. It points this process and its children at itself, which Prefect reads on import."""

    def __init__(self, group: ProcessGroup, workspace: Workspace, listener: socket.socket, *, with_ui: bool) -> None:
        self._group, self._home, self._descriptor = group, workspace.prefect_home, listener.fileno()
        self._database, self._certificate = self._home / "prefect.db", self._home / "unused.pem"
        self._origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        os.environ.update(
            PREFECT_HOME=str(self._home),
            PREFECT_API_URL=f"{self._origin}/api",
            PREFECT_API_SSL_CERT_FILE=str(self._certificate),
        )
        if password := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
            os.environ["PREFECT_API_AUTH_STRING"] = password
        settings = self._settings() | ({} if with_ui else _FOR_ONE_RUN)
        with listener:
            self._standby = group.stand_by(f"{__package__}.programs.prefect_server", settings, [self._descriptor])
        self.process = self._standby.process

    def begin(self) -> None:
        # Each task makes several clients, and each client parses every trusted certificate, even for plain HTTP.
        end = "-----END CERTIFICATE-----\n"
        write_text(self._certificate, certifi.contents().partition(end)[0] + end)
        self._standby.begin(self._descriptor, self._database)

    def wait(self) -> None:
        wait_for_http(self._group, self.process, f"{self._origin}/api/health", "The Prefect server")

    def _settings(self) -> dict[str, str]:
        return {
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{self._database}",
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
            "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
            # By default any page open in the user's browser could call the API.
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self._origin,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self._home / "ui"),
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "30",
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
            "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "100",
            "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR",
        }


def wait_for_http(group: ProcessGroup, server: psutil.Process, health: str, what: str) -> None:
    with httpx.Client(trust_env=False, verify=False, timeout=2) as client:

        def healthy() -> bool:
            with suppress(httpx.HTTPError):
                return client.get(health).is_success
            return False

        group.wait_until(healthy, server, what)
