"""A Dask scheduler and its workers on loopback. It writes its address to a file, and runs until it is killed."""

import asyncio
import os
import sys
from pathlib import Path

import dask
from distributed import Nanny, Scheduler, Worker

from secondline.core.files import write_text
from secondline.pipeline.environment import LOOPBACK

_SETTINGS = {
    # Compiled code can hold the interpreter for minutes. The time limit, not a missed heartbeat, stops a task.
    "scheduler.worker-ttl": None,
    "scheduler.work-stealing": False,
    "scheduler.active-memory-manager.start": False,
    # Values are in files, so there is nothing to spill, and a paused worker would never resume.
    "worker.memory.target": False,
    "worker.memory.spill": False,
    "worker.memory.pause": False,
    # A model may start processes of its own.
    "worker.daemon": False,
    "worker.profile.enabled": False,
    "admin.tick.interval": "1s",
    "admin.system-monitor.interval": "10s",
    "admin.system-monitor.gil.enabled": False,
    "nanny.pre-spawn-environ": {
        # Dask's default makes glibc hand every large temporary array back to the system, and fault it in again.
        "MALLOC_TRIM_THRESHOLD_": 2**27,
        "MALLOC_MMAP_THRESHOLD_": 2**25,
    },
}
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
_IMPORT_AHEAD = """
from secondline.pipeline.imports import lasting_objects
with lasting_objects():
    import prefect.task_engine, prefect_dask, secondline.pipeline.flow, secondline.pipeline.tasks
    {more}
"""


class WithoutPages:
    def start_http_server(self, *_: object, **__: object) -> None:
        """Dask opens its status pages even without a dashboard, and has no setting against it."""


class QuietScheduler(WithoutPages, Scheduler):
    pass


class QuietWorker(WithoutPages, Worker):
    pass


async def main(address_file: Path, workers: int, memory_limit: int) -> None:
    # Dask lets an inherited count win, and workers that each spin on every core are several times slower.
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    dask.config.set({f"distributed.{key}": value for key, value in _SETTINGS.items()})
    dask.config.set({"temporary-directory": str(address_file.parent)})
    scheduler = await QuietScheduler(host=LOOPBACK, dashboard=False)
    preload = _IMPORT_AHEAD.format(more="import secondline.pipeline.worker as worker; worker.import_ahead()")
    nannies = [
        Nanny(
            scheduler.address,
            host=LOOPBACK,
            nthreads=1,
            memory_limit=memory_limit,
            preload=[preload],
            worker_class=QuietWorker,
        )
        for _ in range(workers)
    ]
    starting = asyncio.gather(*(nanny.start() for nanny in nannies))
    # The scheduler unpickles each task. It imports what that needs while the workers do.
    await asyncio.to_thread(exec, _IMPORT_AHEAD.format(more=""), {})
    await starting
    write_text(address_file, scheduler.address)
    await scheduler.finished()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
