"""Load a fitted model from a file."""

from pathlib import Path
from typing import Any

import joblib

from secondline.core.errors import BadInput


def load_model(path: Path) -> Any:
    if not path.is_file():
        raise BadInput(f"There is no model file at {path}.")
    try:
        return joblib.load(path)
    except Exception as error:
        raise BadInput(f"The model in {path} cannot be loaded: {type(error).__name__}: {error}") from error
