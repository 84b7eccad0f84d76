"""Read a table from a SQL query."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from secondline.core.errors import BadInput
from secondline.core.urls import masked, without_secrets
from secondline.data import limits
from secondline.data.options import Format, Table, Wanted
from secondline.data.reading import from_typed_frame

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_BATCH_ROWS = 100_000


def read_query(url: str, query: str, folder: Path, as_of: date, format: Format, wanted: Wanted) -> Table:
    """`:as_of` in the query is bound to that date. The transaction is never committed."""
    import sqlalchemy

    statement = sqlalchemy.text(query)
    if "as_of" in statement.compile().params:
        statement = statement.bindparams(sqlalchemy.bindparam("as_of", as_of, sqlalchemy.Date))
    address = _address(url)
    if file := database_file(url, folder):
        if not file.is_file():
            raise BadInput(f"There is no database at {file}.")
        address = address.set(database=file.as_uri()).update_query_dict({"mode": "ro", "uri": "true"})
    try:
        engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
        with engine.connect().execution_options(stream_results=True) as connection:
            batches, size = [], 0
            for batch in pd.read_sql_query(statement, connection, chunksize=_BATCH_ROWS):
                batches.append(batch)
                limits.require_size(size := size + batch.memory_usage().sum(), "The result of the query")
    except ModuleNotFoundError as error:
        extra = "secondline's 'postgres' extra" if error.name == "psycopg" else "it"
        raise BadInput(f"Reading from {masked(url)} needs the driver {error.name}: install {extra}.") from None
    except (sqlalchemy.exc.SQLAlchemyError, pd.errors.DatabaseError) as error:
        cause = error.__cause__ if isinstance(error, pd.errors.DatabaseError) else error
        first_line = next(iter(str(getattr(cause, "orig", cause)).splitlines()), "")
        cause_text = without_secrets(first_line, address.render_as_string(hide_password=False))
        raise BadInput(f"The query on {masked(url)} failed: {cause_text}") from None
    return from_typed_frame(pd.concat(batches, ignore_index=True).infer_objects(), format, wanted, "The query")


def database_file(url: str, folder: Path) -> Path | None:
    """The file of a SQLite URL, which like every path of a plan is relative to the plan's folder."""
    address = _address(url)
    if address.get_backend_name() != "sqlite":
        return None
    return (folder / (address.database or "").removeprefix("file:")).resolve()


def _address(url: str) -> Any:
    from sqlalchemy import exc, make_url

    try:
        if _VARIABLE.fullmatch(url):
            address = make_url(_filled(url))
        else:
            # The password is filled in after parsing, so that it needs no percent-encoding.
            secret = re.search(r":(\$\{\w+\})@", url)
            address = make_url(_filled(url.replace(secret[0], ":@") if secret else url))
            address = address.set(password=_filled(secret[1])) if secret else address
    except BadInput:
        raise
    except (exc.ArgumentError, ValueError):
        raise BadInput("The database `url` is not of the form dialect://user:password@host/database.") from None
    if "@" in (address.host or ""):
        raise BadInput("The password in the database `url` holds an '@': write it as %40, or use ${NAME}.")
    plain_postgres = address.drivername in ("postgres", "postgresql")
    return address.set(drivername="postgresql+psycopg") if plain_postgres else address


def _filled(text: str) -> str:
    for name in _VARIABLE.findall(text):
        if name not in os.environ:
            raise BadInput(f"The database `url` uses the environment variable {name}, which is not set.")
    return _VARIABLE.sub(lambda match: os.environ[match[1]], text)
