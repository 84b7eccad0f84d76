"""What a plan touches, known before anything is loaded, and the plan with other data or another model."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from secondline.core.urls import masked
from secondline.data.database import database_file
from secondline.data.newest import is_pattern, matching_files
from secondline.plan.inputs import MLFLOW_URI, ModelPlan, Source
from secondline.plan.plan import Plan

_SQLITE = "sqlite:///"


def plan_paths(plan: Plan, folder: Path) -> list[Path]:
    """Every local file or folder that the plan names, resolved. A pattern gives all its matches, at any date."""
    paths: list[Path | None] = []
    for path in _paths_in(plan):
        paths += [folder / path, *(matching_files(path, folder) if is_pattern(path, folder) else ())]
    paths += [database_file(source.url, folder) for source in plan.data.sources.values() if source.url]
    place = (plan.model.function or "").rpartition(":")[0]
    if place:
        paths.append(folder / (place if place.endswith(".py") else place.partition(".")[0]))
    if (store := model_store(plan, folder)) and store.startswith(_SQLITE):
        paths.append(Path(store.removeprefix(_SQLITE)))
    # A link inside a folder of Parquet files can lead anywhere.
    paths += [link for path in paths if path and path.is_dir() for link in path.rglob("*") if link.is_symlink()]
    return list(dict.fromkeys(path.resolve() for path in paths if path))


def _paths_in(value: Any) -> list[Path]:
    if isinstance(value, Path):
        return [value]
    if isinstance(value, BaseModel):
        value = dict(value)
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [path for member in members for path in _paths_in(member)]


def remote_services(plan: Plan) -> list[str]:
    """The databases and MLflow servers that the plan reads from, without their passwords."""
    urls = [*(source.url for source in plan.data.sources.values()), plan.model.tracking_uri]
    return list(dict.fromkeys(masked(url) for url in urls if url and not url.startswith(("sqlite", "file:"))))


def dated_samples(plan: Plan, folder: Path) -> list[str]:
    """The sources whose rows depend on the date of the run. A table that is yet to be split is `path`."""
    return [
        name
        for name, source in plan.data.sources.items()
        if (is_pattern(source.path, folder) if source.path else re.search(r"(?<![:\w]):as_of\b", str(source.query)))
    ]


def model_store(plan: Plan, folder: Path) -> str | None:
    """`model.tracking_uri`, with the path of a SQLite file taken from the plan's folder."""
    uri = plan.model.tracking_uri
    return f"{_SQLITE}{(folder / uri.removeprefix(_SQLITE)).resolve()}" if uri and uri.startswith(_SQLITE) else uri


def overridden(plan: Plan, *, data: Path | None = None, model: Path | str | None = None) -> Plan:
    """`data` takes the place of `test`, or of `path`. `model` is a file or an MLflow URI."""
    update: dict[str, Any] = {}
    if data is not None:
        key = "path" if plan.data.path else "test"
        update["data"] = plan.data.model_copy(update={key: Source(path=data, format=plan.data.sources[key].format)})
    if model is not None:
        kept = {key: value for key, value in plan.model if key not in ("path", "uri", "function", "scores", "train")}
        source = {"uri": model} if MLFLOW_URI.match(str(model)) else {"path": Path(model)}
        update["model"] = ModelPlan.parse(kept | source, "model")
    return plan.model_copy(update=update)
