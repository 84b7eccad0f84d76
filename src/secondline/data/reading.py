"""Read a table from a file or a folder, in any of the known formats."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from secondline.core.errors import BadInput, nearest
from secondline.data import limits
from secondline.data.cells import type_cells
from secondline.data.content import OPENERS, unpacked
from secondline.data.delimited import read_delimited
from secondline.data.layout import settled_names
from secondline.data.options import Cells, Format, Table, Wanted

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, format: Format | None = None, wanted: Wanted | None = None) -> Table:
    table = _read_any(path, format or Format(), wanted or Wanted())
    release_read_memory()
    return table


def _read_any(path: Path, format: Format, wanted: Wanted) -> Table:
    if not path.exists():
        beside = [each.name for each in path.parent.glob("*")]
        raise BadInput(f"There is no data file at {path}.{nearest(path.name, beside)}")
    limits.require_size(sum(each.stat().st_size for each in [path, *path.rglob("*")] if each.is_file()), path.name)
    suffix = _suffix(path)
    try:
        if has_own_types(path):
            frame = (_read_parquet if path.is_dir() else _TYPED_READERS[suffix])(path, format)
            return from_typed_frame(frame, format, wanted, path.name)
        if suffix in WORKBOOKS:
            from secondline.data.workbook import read_workbook

            cells = read_workbook(path, format, wanted)
        else:
            cells = read_delimited(path, format, wanted)
    except (BadInput, MemoryError):
        raise
    except UnicodeDecodeError:
        raise BadInput(f"The text in {path.name} is in another encoding: set `format.encoding`.") from None
    except Exception as error:  # Each library has its own errors for a damaged file.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise BadInput(f"{path} cannot be read as a table: {cause}") from error
    return type_cells(cells, format, wanted, path.name)


def release_read_memory() -> None:
    """Arrow keeps what freed tables took, for its next one, and NumPy cannot use it."""
    pa.default_memory_pool().release_unused()


def has_own_types(path: Path) -> bool:
    return path.is_dir() or _suffix(path) in _TYPED_READERS


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def from_typed_frame(frame: pd.DataFrame, format: Format, wanted: Wanted, source: str) -> Table:
    """A table that came with types keeps them. Only text and Python objects are looked at again."""
    limits.require_width(frame.shape[1], source)
    frame = frame.reset_index(drop=all(name is None or name in frame.columns for name in frame.index.names))
    frame.columns = settled_names(list(frame.columns), wanted, source)
    loose, text = {}, wanted.as_text(frame.columns, format)
    for name, dtype in frame.dtypes.items():
        as_text = name in text and dtype.kind in "iu"
        if as_text or (pd.api.types.is_string_dtype(dtype) and not isinstance(dtype, pd.CategoricalDtype)):
            loose[name] = _as_arrow(frame[name])
    table = type_cells(Cells(pa.table(loose), []), format, wanted, source, parse_numbers=False)
    table.frame = pd.DataFrame({name: (table.frame if name in loose else frame)[name] for name in frame}, copy=False)
    return table


def _as_arrow(series: pd.Series) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
        if not (pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType)):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _read_parquet(path: Path, format: Format) -> pd.DataFrame:
    from pyarrow import dataset

    fragments = list(dataset.dataset(path, format="parquet", partitioning="hive").get_fragments())
    if not fragments:
        raise BadInput(f"The folder {path} holds no Parquet files.")
    limits.require_size(sum(group.total_byte_size for each in fragments for group in each.row_groups), path.name)
    # Left alone, Arrow takes the columns of the first file and drops those that only later files have.
    schemas = [dataset.dataset(path, partitioning="hive").schema, *(each.physical_schema for each in fragments)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    limits.require_width(len(schema), path.name)
    # These options keep the file's bytes, and then the table, from being held beside the result.
    lean = dataset.ParquetFragmentScanOptions(pre_buffer=False)
    table = dataset.dataset(path, schema, partitioning="hive").to_table(fragment_scan_options=lean)
    return table.to_pandas(split_blocks=True, self_destruct=True)


def _read_sas(path: Path, format: Format) -> pd.DataFrame:
    kind = "xport" if ".xpt" in path.name.lower() else "sas7bdat"
    encoding = format.encoding or ("utf-8" if kind == "xport" else "infer")
    frame = pd.read_sas(unpacked(path), format=kind, encoding=encoding)
    if kind == "xport":
        # pandas turns the zero of this format into 16 ** -65.
        floats = frame.select_dtypes("float")
        frame[floats.columns] = floats.mask(floats.abs() == 16.0**-65, 0.0)
    return frame


_TYPED_READERS: dict[str, Callable[[Path, Format], pd.DataFrame]] = {
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), lambda path, _: pd.read_feather(path)),
    **dict.fromkeys((".sas7bdat", ".xpt"), _read_sas),
    ".dta": lambda path, _: pd.read_stata(unpacked(path)),
}
