"""Load a fitted model from a file, a Python function or an MLflow URI."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.files import digest, file_digest
from secondline.core.urls import masked, without_secrets
from secondline.data.limits import require_size
from secondline.models.onnx_graph import OnnxGraph
from secondline.models.own_code import as_main, importable, run_file
from secondline.models.pickles import load_pickle
from secondline.models.pyfunc import PyfuncFunction

_STORE_VARIABLE = "MLFLOW_TRACKING_URI"
_FLAVOURS = ("sklearn", "xgboost", "lightgbm", "statsmodels", "onnx")


@dataclass(frozen=True)
class Loaded:
    source: Any
    fingerprint: str
    """Changes whenever the model's content does."""
    version_clash: str = ""
    registered: tuple[str, str] | None = None
    """The name and version in MLflow's registry."""


def load_file(path: Path, code: Sequence[Path] = (), folder: Path | None = None) -> Loaded:
    """The team's modules are looked for beside the model, beside the files in `code`, and in `folder`."""
    if (path / "MLmodel").is_file():
        return _load_package(path)
    if not path.is_file():
        beside = [each.name for each in path.parent.glob("*")]
        raise BadInput(f"There is no model file at {path}.{nearest(path.name, beside)}")
    require_size(path.stat().st_size, path.name)
    if (native := _load_native(path)) is not None:
        return Loaded(native, file_digest(path))
    folders = [path.parent, *(each.parent for each in code), folder or path.parent]
    with importable(folders) as imported, as_main([run_file(each) for each in code]):
        source, clash = load_pickle(path)
    return Loaded(source, _fingerprint([path, *code, *imported]), clash)


def _load_native(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip()
    try:
        if start.startswith(b"tree"):
            # LightGBM ends the process on a file that is cut short or has gained carriage returns.
            text = path.read_text(encoding="utf-8-sig")
            if "\nend of trees" not in text:
                raise ValueError("the file is cut short.")
            return import_module("lightgbm").Booster(model_str=text)
        if start.startswith((b"{", b"binf")):
            if b'"tree"' in start:
                raise ValueError("LightGBM cannot read its own JSON dump: ask for the file of `save_model`.")
            return import_module("xgboost").Booster(model_file=bytearray(path.read_bytes()))
        if path.suffix.lower() == ".onnx":
            graph = OnnxGraph(path.read_bytes())
            return graph if graph.session else None
    except NotApplicable as lacking:
        raise BadInput(f"The model in {path} cannot be loaded. {lacking}") from None
    except Exception as error:
        raise BadInput(f"The model in {path} cannot be loaded: {str(error).splitlines()[0]}") from error
    return None


def load_function(reference: str, folder: Path, code: Sequence[Path] = ()) -> Loaded:
    """`reference` is `file.py:name` or `package.module:name`."""
    place, _, name = reference.rpartition(":")
    file = (folder / place).resolve() if place.endswith(".py") else None
    with importable([*([file.parent] if file else []), folder]) as imported:
        try:
            module = run_file(file) if file else import_module(place)
        except ImportError as error:
            raise BadInput(f"`model.function` names the module {place}, which cannot be imported: {error}.") from error
    try:
        source = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise BadInput(f"{place} defines no '{name}'.{nearest(name, vars(module))}") from None
    files = [Path(each) for each in (module.__file__, *imported, *code) if each]
    return Loaded(_portable(source, reference, folder.resolve()), digest(name, _fingerprint(files)))


def _portable(source: Any, reference: str, folder: Path) -> Any:
    import cloudpickle

    try:
        cloudpickle.dumps(source)
    except Exception:  # It holds a session, a connection or a lock.
        return ReloadedFunction(source, reference, folder) if callable(source) else source
    return source


class ReloadedFunction:
    """A function that cannot be pickled, and that each worker therefore loads from its file."""

    def __init__(self, function: Any, reference: str, folder: Path) -> None:
        self.function, self.reference, self.folder = function, reference, folder
        self.__name__ = reference.rpartition(":")[2]

    def __call__(self, frame: pd.DataFrame) -> Any:
        return self.function(frame)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reloaded, (self.reference, self.folder)


def _reloaded(reference: str, folder: Path) -> Any:
    return load_function(reference, folder).source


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
        return replace(_load_package(Path(local)), registered=registered)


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


def _load_package(folder: Path) -> Loaded:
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
    return Loaded(source, _fingerprint([each for each in files if each.name != "registered_model_meta"]))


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


def _fingerprint(files: Sequence[Path]) -> str:
    """That of a single file is its SHA-256, which its sender can confirm."""
    for file in files:
        if not file.is_file():
            raise BadInput(f"There is no file at {file}.")
    digests = list(dict.fromkeys(map(file_digest, files)))
    return digests[0] if len(digests) == 1 else digest(digests)
