"""Read a table from a file."""

from pathlib import Path

import pandas as pd

from secondline.core.errors import BadInput


def read_table(path: Path) -> pd.DataFrame:
    if not path.exists():
        raise BadInput(f"There is no data file at {path}.")
    try:
        return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, float_precision="round_trip")
    except (OSError, ValueError) as error:
        raise BadInput(f"{path} cannot be read as a table: {str(error).splitlines()[0]}") from error
