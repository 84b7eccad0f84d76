"""The Dask cluster of a run: local workers, or a team's scheduler once it is known to have what the run needs."""

import pkgutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from joblib import cpu_count

from secondline.core.errors import BadInput
from secondline.core.faults import Fault, cause_of
from secondline.core.libraries import library_versions
from secondline.pipeline.processes import ProcessGroup
from secondline.pipeline.versions import code_fingerprint

MOST_WORKERS = 16
BYTES_A_WORKER = 1.5e9
CONNECT_SECONDS = 20


class LocalWorkers:
    """On standby until `begin`. By default there is one a core, as far as memory allows."""

    def __init__(self, group: ProcessGroup, count: int | None, *, fork: bool = False) -> None:
        fitting = int(psutil.virtual_memory().total / BYTES_A_WORKER)
        self._group, self._count = group, count or max(1, min(cpu_count(), MOST_WORKERS, fitting))
        self._standby = (group.fork if fork else group.stand_by)(f"{__package__}.programs.cluster")

    def begin(self, folder: Path, memory_limit: int | None) -> None:
        self._file = folder / "scheduler"
        self._standby.begin(self._file, self._count, memory_limit and int(memory_limit))

    def dismiss(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._standby.process.kill()

    def address(self) -> str:
        self._group.wait_until(self._file.exists, self._standby.process, "The Dask cluster")
        return self._file.read_text()


def require_fit_cluster(address: str, folder: Path) -> None:
    """Each process needs this code and these libraries, and each worker must share `folder`, the run's own."""
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise BadInput(f"'{address}' is not the address of a Dask scheduler, such as tcp://host:8786.") from error
    except Exception as error:
        raise Fault(f"The Dask scheduler at {address} cannot be reached: {cause_of(error)}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise Fault(f"The Dask scheduler at {address} has no workers.") from None
        try:
            client.run_on_scheduler(pkgutil.resolve_name, __name__)
        except Exception as error:
            raise Fault(f"The Dask scheduler at {address} needs secondline installed: {cause_of(error)}.") from error
        for worker, answer in client.run(pkgutil.resolve_name, "secondline:__version__", on_error="return").items():
            if isinstance(answer, Exception):
                raise Fault(f"The Dask worker {worker} needs secondline installed: {cause_of(answer)}.")
        _require_of_workers(client, obstacle_here, code_fingerprint(), library_versions(), folder)


def require_route_to_api(client: Any, api: str) -> None:
    _require_of_workers(client, no_route_to, api)


def _require_of_workers(client: Any, obstacle: Any, *arguments: object) -> None:
    for worker, answer in client.run(obstacle, *arguments, on_error="return").items():
        if answer:
            raise Fault(f"The Dask worker {worker} {answer if isinstance(answer, str) else _OTHER_CODE}.")


_OTHER_CODE = "has another version of secondline: install the same one"


def obstacle_here(code: str, versions: dict[str, str], folder: Path) -> str:
    """Runs on a worker."""
    if code_fingerprint() != code:
        return _OTHER_CODE
    for name, wanted in versions.items():
        found = library_versions().get(name)
        if found != wanted and not (name == "python" and str(found).split(".")[:2] == wanted.split(".")[:2]):
            return f"needs {name} {wanted}, and has {found or 'none'}"
    try:
        (folder / "probe").touch()
    except OSError as error:
        return f"cannot write in {folder.parents[2]} ({cause_of(error)}): mount the workspace there at that path"
    return ""


def no_route_to(api: str) -> str:
    """Runs on a worker."""
    import httpx

    from secondline.core.urls import masked
    from secondline.pipeline.environment import is_remote

    try:
        httpx.get(f"{api}/health", verify=False, timeout=CONNECT_SECONDS, trust_env=is_remote(api))
    except httpx.TransportError:
        return f"cannot reach Prefect at {masked(api)}: set PREFECT_API_URL to a server that it can reach"
    return ""
