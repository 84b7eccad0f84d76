"""Read a run's results back from MLflow."""

from pathlib import Path
from tempfile import TemporaryDirectory

from secondline.core.errors import BadInput
from secondline.report.folder import RESULTS, read_record
from secondline.report.record import Record
from secondline.tracking.store import Store


def read_run(run_id: str, store: Store) -> Record:
    from mlflow.exceptions import MlflowException

    if store.is_local and not store.folder.exists():
        raise BadInput(f"There is no MLflow store here in which to find the run {run_id}.")
    store.require_reachable()
    with TemporaryDirectory() as scratch:
        try:
            return read_record(Path(store.client().download_artifacts(run_id, RESULTS, scratch)))
        except (MlflowException, OSError):
            raise BadInput(f"{store.shown} has no finished validation with the run id {run_id}.") from None
