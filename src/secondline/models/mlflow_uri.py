"""Fetch a model from an MLflow run or registry."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from secondline.core.errors import BadInput
from secondline.core.urls import masked, without_secrets
from secondline.models.loaded import Loaded
from secondline.models.loading import load_file
from secondline.models.mlflow_package import load_package

_STORE_VARIABLE = "MLFLOW_TRACKING_URI"


def load_uri(uri: str, tracking_uri: str | None) -> Loaded:
    """A `runs:/` or `models:/` URI."""
    import mlflow

    store = tracking_uri or mlflow.get_tracking_uri()
    # MLflow would create an empty store, and then report only that the model is not in it.
    if store.startswith("sqlite:///") and not Path(store.removeprefix("sqlite:///").partition("?")[0]).is_file():
        raise BadInput(f"There is no MLflow store at {store} to find {uri} in: set `model.tracking_uri`.")
    with tempfile.TemporaryDirectory() as scratch, _using_store(store):
        try:
            registered = _registered(uri, mlflow.MlflowClient())
            exact = "models:/{}/{}".format(*registered) if registered else uri
            local = mlflow.artifacts.download_artifacts(exact, dst_path=scratch)
        except Exception as error:
            cause = without_secrets(str(error).splitlines()[0], store)
            raise BadInput(f"{uri} cannot be fetched from {masked(store)}: {cause}") from None
        if not (Path(local) / "MLmodel").is_file():
            if not Path(local).is_file():
                raise BadInput(f"{uri} holds no MLflow model.")
            return load_file(Path(local))
        return replace(load_package(Path(local)), registered=registered)


@contextmanager
def _using_store(store: str) -> Iterator[None]:
    """For `models:/` URIs MLflow reads its global setting, whatever store a call names."""
    import mlflow

    variable = os.environ.get(_STORE_VARIABLE)
    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    if store == before:
        yield
        return
    mlflow.set_tracking_uri(store)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(before)
        os.environ.pop(_STORE_VARIABLE, None)
        os.environ.update({_STORE_VARIABLE: variable} if variable else {})


def _registered(uri: str, client: Any) -> tuple[str, str] | None:
    """The version that an alias, a stage or `latest` stands for now."""
    if not uri.startswith("models:/"):
        return None
    reference = uri.removeprefix("models:/").strip("/")
    name, _, version = reference.partition("/")
    if "@" in reference:
        name, _, alias = reference.rpartition("@")
        return name, str(client.get_model_version_by_alias(name, alias).version)
    if version and not version.isdigit():
        versions = client.get_registered_model(name).latest_versions
        version = str(max(int(v.version) for v in versions if version.lower() in ("latest", v.current_stage.lower())))
    return (name, version) if version else None
