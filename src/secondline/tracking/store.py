"""Where runs are kept: in the workspace, or wherever MLFLOW_TRACKING_URI says."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from secondline.core.faults import Fault, cause_of
from secondline.core.urls import masked, without_secrets
from secondline.tracking.databases import Blank, setting_up

UI_VARIABLE, DEFAULT_UI = "SECONDLINE_MLFLOW_UI", "http://127.0.0.1:5000"
_SQLITE = "sqlite:///"
_DATABASES = ("postgresql", "mysql", "mssql", "sqlite")


@dataclass(frozen=True, repr=False)
class Store:
    uri: str
    """It may hold a password: show `shown`."""
    folder: Path
    is_local: bool
    """Whether it is the workspace's own."""

    @classmethod
    def of(cls, folder: Path) -> Self:
        """`folder` is the workspace's mlruns."""
        named = os.environ.get("MLFLOW_TRACKING_URI", "")
        uri = named or f"{_SQLITE}{folder / 'mlflow.db'}"
        if uri.startswith(_SQLITE):
            uri = f"{_SQLITE}{Path(uri.removeprefix(_SQLITE)).absolute()}"
        return cls(uri, folder, not named)

    @property
    def shown(self) -> str:
        return masked(self.uri)

    @property
    def artifacts(self) -> str | None:
        """Where a new experiment keeps its files. A server decides that itself."""
        return (self.folder / "artifacts").as_uri() if self.uri.startswith(_DATABASES) else None

    @property
    def ui(self) -> str:
        """The address that links lead to, if one is known."""
        parts = urlsplit(self.uri)
        served = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        own = served if parts.scheme in ("http", "https") else DEFAULT_UI if self.is_local else ""
        return (os.environ.get(UI_VARIABLE) or own).rstrip("/")

    def client(self) -> Any:
        from mlflow import MlflowClient, __version__

        if not self.uri.startswith(_SQLITE):
            return MlflowClient(self.uri, self.uri)
        # MLflow makes its default experiment again, with a folder in this workspace.
        with setting_up(
            Path(self.uri.removeprefix(_SQLITE)), Blank(f"mlflow-{__version__}", "DELETE FROM experiments")
        ):
            return MlflowClient(self.uri, self.uri)

    def require_reachable(self) -> None:
        """Raises Fault, so that a team's store that is down is known before the work and not after it."""
        if self.is_local:
            return
        try:
            if self.uri.startswith(_DATABASES[:-1]):
                from sqlalchemy import NullPool, create_engine

                # MLflow would try again for two minutes.
                create_engine(self.uri, poolclass=NullPool).connect().close()
            self.client().search_experiments(max_results=1)
        except Exception as error:
            cause = without_secrets(cause_of(error), self.uri)
            if "401" in cause or "not authenticated" in cause:
                cause = "it refuses the password (set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD)"
            raise Fault(f"The MLflow store at {self.shown} cannot be used: {cause}.") from None
