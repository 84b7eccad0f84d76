"""Load a folder in MLflow's model format."""

import tempfile
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from secondline.core.errors import BadInput
from secondline.models.loaded import Loaded, fingerprint_of
from secondline.models.own_code import importable
from secondline.models.pyfunc import PyfuncFunction

_FLAVOURS = ("sklearn", "xgboost", "lightgbm", "statsmodels", "onnx")


def load_package(folder: Path) -> Loaded:
    """In the model's own flavour where it has one, so that it can be refitted and its trees read."""
    import mlflow

    files = sorted(each for each in folder.rglob("*") if each.is_file() and "__pycache__" not in each.parts)
    try:
        flavours = mlflow.models.Model.load(str(folder)).flavors
        flavour = next((name for name in _FLAVOURS if name in flavours), None)
        if flavour:
            with importable([folder / "code"]):
                source = import_module(f"mlflow.{flavour}").load_model(str(folder))
        else:
            source = PackagedPyfunc({each.relative_to(folder): each.read_bytes() for each in files})
            source.function  # noqa: B018  It must fail now, if at all.
    except Exception as error:
        cause = f"it needs the package '{error.name}'." if isinstance(error, ModuleNotFoundError) else error
        raise BadInput(f"The MLflow model cannot be loaded: {str(cause).splitlines()[0]}") from error
    return Loaded(source, fingerprint_of([each for each in files if each.name != "registered_model_meta"]))


class PackagedPyfunc:
    """A pyfunc model as its files, which each process that needs it unpacks and loads."""

    description = PyfuncFunction.description

    def __init__(self, files: dict[Path, bytes]) -> None:
        self.files = files

    def __reduce__(self) -> tuple[Any, ...]:
        return PackagedPyfunc, (self.files,)

    @cached_property
    def function(self) -> PyfuncFunction:
        import mlflow

        self._unpacked = tempfile.TemporaryDirectory()
        folder = Path(self._unpacked.name)
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return PyfuncFunction(mlflow.pyfunc.load_model(str(folder), suppress_warnings=True))

    @property
    def feature_names_in_(self) -> list[str] | None:
        return self.function.feature_names_in_

    def __call__(self, frame: pd.DataFrame) -> Any:
        return self.function(frame)
