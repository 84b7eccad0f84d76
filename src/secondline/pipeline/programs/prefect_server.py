"""The workspace's Prefect server, on a socket that the parent opened."""

import asyncio
import os
import socket
from pathlib import Path

import uvicorn
from prefect import __version__
from prefect.server.api.server import create_app
from prefect.server.database import provide_database_interface

from secondline.pipeline.imports import lasting_objects
from secondline.pipeline.programs.retrying import retrying
from secondline.tracking.databases import Blank, setting_up


def main(descriptor: int, database: Path) -> None:
    with lasting_objects():
        with setting_up(database, Blank(f"prefect-{__version__}")) as copied:
            migrated = database.with_name("migrated-by")
            if not (copied or (database.exists() and migrated.exists() and migrated.read_text() == __version__)):
                asyncio.run(provide_database_interface().create_db())
            migrated.write_text(__version__)
        app = retrying(create_app())
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1, timeout_keep_alive=60)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])
    os._exit(0)
