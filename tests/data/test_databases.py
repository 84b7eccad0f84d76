"""Queries on SQLite and a real PostgreSQL, and patterns of files."""

import os
from datetime import date

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from support.postgres import postgres  # noqa: F401
from support.studies import case_of, loans, write_plan

from secondline.core.errors import BadInput
from secondline.plan.reach import dated_samples, plan_paths, remote_services
from secondline.plan.reading import read_plan

BOOK = loans(60).assign(score=0.3, opened=[date(2024, 1 + n % 12, 1 + n % 28) for n in range(60)], n=range(60))
SCORES = {"scores": "score"}
QUERY = "select * from loans where opened <= :as_of and home like '%' order by n"


def fill(url, **types):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    BOOK.to_sql("loans", engine, index=False, dtype=types)
    return engine


def assert_query_gives_the_rows(folder, url):
    case = case_of(folder, SCORES, test={"url": url, "query": QUERY}, time="opened", as_of=date(2024, 6, 30))
    expected = case_of(folder, SCORES, test=BOOK[BOOK["opened"] <= date(2024, 6, 30)], time="opened")
    assert len(case.test) == 30 and case.schema["home"].levels == expected.schema["home"].levels
    np.testing.assert_array_equal(case.test.values, expected.test.values)
    return case


def assert_nothing_is_written(folder, url, engine):
    with pytest.raises(BadInput):
        case_of(folder, SCORES, test={"url": url, "query": "delete from loans"})
    assert len(pd.read_sql("select * from loans", engine)) == 60


def test_sqlite_beside_the_plan(tmp_path):
    engine = fill(f"sqlite:///{tmp_path}/book.db")
    assert_query_gives_the_rows(tmp_path, "sqlite:///book.db")
    assert_nothing_is_written(tmp_path, "sqlite:///book.db", engine)
    with pytest.raises(BadInput, match="no database at"):
        case_of(tmp_path, SCORES, test={"url": "sqlite:///typo.db", "query": QUERY})
    assert not (tmp_path / "typo.db").exists()
    with pytest.raises(BadInput, match=r"no such table: loan$"):
        case_of(tmp_path, SCORES, test={"url": "sqlite:///book.db", "query": "select * from loan"})
    with pytest.raises(BadInput, match="has no rows"):
        case_of(tmp_path, SCORES, test={"url": "sqlite:///book.db", "query": QUERY}, as_of=date(2020, 1, 1))


@pytest.mark.servers
def test_postgresql_with_its_own_types(postgres, tmp_path, monkeypatch):  # noqa: F811
    url = str(postgres.create_database("extracts"))
    engine = fill(url, income=sqlalchemy.Numeric(12, 2), home=sqlalchemy.CHAR(20))
    case = assert_query_gives_the_rows(tmp_path, url)
    assert postgres.password not in str(case.describe())
    assert_nothing_is_written(tmp_path, url, engine)
    monkeypatch.setenv("BOOK_PASSWORD", postgres.password)
    assert_query_gives_the_rows(tmp_path, url.replace(f":{postgres.password}@", ":${BOOK_PASSWORD}@"))
    with pytest.raises(BadInput, match="authentication failed") as refusal:
        case_of(tmp_path, SCORES, test={"url": url.replace(postgres.password, "wr0ng"), "query": QUERY})
    assert "wr0ng" not in str(refusal.value) and refusal.value.__cause__ is None


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://sam:hunter2@db.invalid/book",
        "postgresql://sam:x@/hunter2@db.invalid/book",
        "postgresql://db.invalid/book?user=sam&password=hunter2",
        "mssql+pyodbc:///?odbc_connect=UID%3Dsam%3BPWD%3Dhunter2",
        "postgresql://sam@corp:hunter2@db.invalid/book",
    ],
)
def test_a_plan_never_shows_its_passwords(url, tmp_path):
    model = {"uri": "models:/m/1", "tracking_uri": "https://sam:hunter2@mlflow.invalid"}
    path = write_plan(tmp_path, model, test={"url": url, "query": QUERY})
    plan = read_plan(path)
    shown = [repr(plan), str(plan), plan.model_dump(), plan.model_dump_json(), remote_services(plan)]
    assert "hunter2" not in str(shown) and plan.data.test.url == url and len(remote_services(plan)) == 2
    for broken in (
        f"data:\n  test: {url}: [\n",
        f"name: x\nmodel: {{train: linear}}\ndata: {{target: y, test: '{url}'}}",
    ):
        path.write_text(broken)
        with pytest.raises(BadInput) as refusal:
            read_plan(path)
        assert "hunter2" not in str(refusal.value)


def test_pattern_takes_the_newest_file_up_to_the_date(tmp_path):
    for rows, name in [(30, "loans-2024-03.csv"), (20, "loans-2024-02.csv"), (10, "loans-2023-12.csv")]:
        BOOK[:rows].to_csv(tmp_path / name, index=False)
    assert case_of(tmp_path, SCORES, test="loans-*.csv").origin.sources == {"test": "loans-2024-03.csv"}
    assert len(case_of(tmp_path, SCORES, test="loans-*.csv", as_of=date(2024, 2, 29)).test) == 20
    with pytest.raises(BadInput, match="dated after 2020"):
        case_of(tmp_path, SCORES, test="loans-*.csv", as_of=date(2020, 1, 1))
    plan = read_plan(tmp_path / "plan.yaml")
    assert dated_samples(plan, tmp_path) == ["test"] and tmp_path / "loans-2023-12.csv" in plan_paths(plan, tmp_path)

    BOOK[:40].to_csv(tmp_path / "loans-extra.csv", index=False)
    os.utime(tmp_path / "loans-2023-12.csv", (4e9, 4e9))
    assert len(case_of(tmp_path, SCORES, test="loans-*.csv").test) == 10
    with pytest.raises(BadInput, match="No file matches"):
        case_of(tmp_path, SCORES, test="apps-*.csv")
