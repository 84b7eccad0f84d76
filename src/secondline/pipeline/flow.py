"""The validation flow."""

from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.pipeline.dispatch import Progress, dispatch
from secondline.pipeline.validation import Validation, library_versions
from secondline.report.folder import write_folder
from secondline.report.record import Record
from secondline.tracking.run import TrackedRun


@dataclass
class Session:
    """What passes between the caller and the flow without becoming a Prefect parameter or result."""

    validation: Validation
    progress: Progress
    record: Record | None = None


SESSION: ContextVar[Session] = ContextVar("session")


@flow(name="secondline", persist_result=False)
def validate(plan: str, out: str) -> None:
    """Validate the model that a plan names, and leave the results in a folder and in MLflow."""
    # Prefect pickles this function by value for every task, so it must refer to next to nothing.
    conduct(Path(out))


def conduct(out: Path) -> None:
    session = SESSION.get()
    validation = session.validation
    with TrackedRun(validation.plan.name, validation.workspace) as tracked:
        schedule = dispatch(validation, session.progress)
        session.progress(len(schedule.steps), len(schedule.steps), "report")
        session.record = record = Record(
            name=validation.plan.name,
            outcome=schedule.outcome(),
            plan=validation.plan.model_dump(mode="json", exclude_defaults=True),
            fingerprints=validation.fingerprints,
            versions=library_versions(),
            mlflow=tracked.address,
            prefect={"flow_run_id": str(flow_run.get_id())},
        )
        write_folder(record, out)
        tracked.log_record(record, out)
        if BENCHMARKS.name in schedule.steps and (BENCHMARKS.name, None) in validation.store:
            for benchmark in validation.store[BENCHMARKS.name, None].values():
                tracked.log_benchmark(benchmark, record)
