"""Load a joblib or pickle file, and say what is lacking when it cannot be loaded."""

import re
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from secondline.core.errors import BadInput

_PACKAGES = {"imblearn": "imbalanced-learn", "interpret": "interpret-core", "skopt": "scikit-optimize"}
_SAVED_WITH = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+(?:\.\d+)?)", re.DOTALL)


def load_pickle(path: Path) -> tuple[Any, str]:
    """The object, and a sentence on any clash of versions."""
    import joblib

    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            source = joblib.load(path)
        except Exception as error:
            cause = f"{_cause(error)} {_clash(path, caught)}".strip()
            raise BadInput(f"The model in {path} cannot be loaded: {cause}") from error
    return source, _clash(path, caught)


def _cause(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return (
            f"it needs the package '{_PACKAGES.get(error.name, error.name)}'. Install it or, if it is the team's "
            f"own code, put {error.name}.py beside the model."
        )
    if isinstance(error, AttributeError) and "__main__" in str(error):
        name = next((name for name in re.findall(r"'(\w+)'", str(error)) if name != "__main__"), "something")
        return f"it uses '{name}' from the script that saved it. Name a file that defines it in `model.code`."
    if isinstance(error, ImportError | AttributeError):
        return f"it was saved with another version of a library ({error})."
    if isinstance(error, KeyError | EOFError | IndexError) or type(error).__name__ == "UnpicklingError":
        return "it is damaged, or no pickle, XGBoost, LightGBM or ONNX file."
    return f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"


def _clash(path: Path, caught: list[warnings.WarningMessage]) -> str:
    saved = next(filter(None, (getattr(each.message, "original_sklearn_version", None) for each in caught)), None)
    if saved is None:
        with path.open("rb") as file:
            found = _SAVED_WITH.search(file.read(2**22))
        saved = found and found[1].decode()
    installed = version("scikit-learn")
    if not saved or installed.startswith(saved):
        return ""
    return f"The model was saved with scikit-learn {saved}, and {installed} is installed."
