"""A Dask scheduler and its workers on loopback. It writes their address to a file, and runs until it is killed.

This process imports the libraries once and forks the others, which saves each several seconds and most of its
memory. Dask's nanny would start each afresh, and count the mapped data, which all share, against each one's limit.
"""

import asyncio
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import dask
import psutil
from distributed import Scheduler, Status, Worker

from secondline.core.files import write_text
from secondline.pipeline.environment import LOOPBACK
from secondline.pipeline.imports import import_for_workers, import_shared
from secondline.pipeline.processes import FORKS, own_memory

import_shared()

_SETTINGS = {
    # Compiled code can hold the interpreter for minutes. The time limit, not a missed heartbeat, stops a task.
    "scheduler.worker-ttl": None,
    "scheduler.work-stealing": False,
    "scheduler.active-memory-manager.start": False,
    # Values are in files, so there is nothing to spill, and a paused worker would never resume.
    "worker.memory.target": False,
    "worker.memory.spill": False,
    "worker.memory.pause": False,
    "worker.profile.enabled": False,
    "admin.tick.interval": "1s",
    "admin.system-monitor.interval": "10s",
    "admin.system-monitor.gil.enabled": False,
}
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
_SECONDS_BETWEEN_WEIGHINGS = 0.1


class WithoutPages:
    def start_http_server(self, *_: object, **__: object) -> None:
        """Dask opens its status pages even without a dashboard, and has no setting against it."""


class QuietScheduler(WithoutPages, Scheduler):
    async def finished(self) -> None:
        """Meanwhile, drop dead workers whose connections stay open in processes that a model forked."""
        while self.status is not Status.closed:
            await asyncio.sleep(1)
            for address, worker in list(self.workers.items()):
                if not psutil.pid_exists(worker.pid):
                    await self.remove_worker(address, stimulus_id=f"died-{worker.pid}")


class QuietWorker(WithoutPages, Worker):
    pass


def main(address_file: Path, count: int, memory_limit: int | None) -> None:
    # Workers that each spin on every core are several times slower.
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    bound, joined = address_file.with_suffix(".bound"), [address_file.with_suffix(f".{n}") for n in range(count)]
    scheduler = _start(bound, QuietScheduler, dashboard=False)
    import_for_workers()
    _wait_for([bound], [scheduler])

    def start_worker(number: int) -> BaseProcess:
        return _start(joined[number], QuietWorker, scheduler_ip=bound.read_text(), nthreads=1, memory_limit=0)

    workers = [start_worker(number) for number in range(count)]
    _wait_for(joined, [scheduler, *workers])
    write_text(address_file, bound.read_text())
    while scheduler.is_alive():
        for number, worker in enumerate(workers):
            if not worker.is_alive():
                workers[number] = start_worker(number)
            elif memory_limit and own_memory(worker.pid) > memory_limit:
                worker.kill()
        wait([each.sentinel for each in (scheduler, *workers)], _SECONDS_BETWEEN_WEIGHINGS)


def _start(address_file: Path, server: Callable[..., Any], **options: object) -> BaseProcess:
    context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
    process = context.Process(target=_serve, args=(address_file, server, options))
    process.start()
    return process


def _serve(address_file: Path, server: Callable[..., Any], options: dict[str, object]) -> None:
    async def serve() -> None:
        started = await server(host=LOOPBACK, **options)
        write_text(address_file, started.address)
        await started.finished()

    dask.config.set({f"distributed.{key}": value for key, value in _SETTINGS.items()})
    dask.config.set({"temporary-directory": str(address_file.parent)})
    asyncio.run(serve())


def _wait_for(files: list[Path], processes: list[BaseProcess]) -> None:
    while not all(file.exists() for file in files):
        if not all(process.is_alive() for process in processes):
            # Not sys.exit, which would wait for the others.
            os._exit(1)
        time.sleep(0.01)
