"""Load a fitted model from a file or a Python function."""

from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.files import digest, file_digest
from secondline.data.limits import require_size
from secondline.models.loaded import Loaded, fingerprint_of
from secondline.models.mlflow_package import load_package
from secondline.models.onnx_graph import OnnxGraph
from secondline.models.own_code import as_main, importable, run_file
from secondline.models.pickles import load_pickle


def load_file(path: Path, code: Sequence[Path] = (), folder: Path | None = None) -> Loaded:
    """The team's modules are looked for beside the model, beside the files in `code`, and in `folder`."""
    if (path / "MLmodel").is_file():
        return load_package(path)
    if not path.is_file():
        beside = [each.name for each in path.parent.glob("*")]
        raise BadInput(f"There is no model file at {path}.{nearest(path.name, beside)}")
    require_size(path.stat().st_size, path.name)
    if (native := _load_native(path)) is not None:
        return Loaded(native, file_digest(path))
    folders = [path.parent, *(each.parent for each in code), folder or path.parent]
    with importable(folders) as imported, as_main([run_file(each) for each in code]):
        source, clash = load_pickle(path)
    return Loaded(source, fingerprint_of([path, *code, *imported]), clash)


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
    return Loaded(_portable(source, reference, folder.resolve()), digest(name, fingerprint_of(files)))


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
