import math
import sqlite3
from contextlib import closing

import pytest

from secondline.core.estimate import Estimate
from secondline.tracking.databases import Blank, setting_up
from secondline.tracking.markdown import literal
from secondline.tracking.periods import Period
from secondline.tracking.store import Store


def test_a_database_whose_creation_was_cut_off_is_made_again_but_a_whole_one_is_kept(tmp_path):
    database = tmp_path / "runs.db"
    with pytest.raises(KeyboardInterrupt), setting_up(database, Blank("none")):
        database.write_text("half")
        raise KeyboardInterrupt
    with setting_up(database, Blank("none")):
        assert not database.exists()
        database.write_text("whole")
    with pytest.raises(KeyboardInterrupt), setting_up(database, Blank("none")):
        raise KeyboardInterrupt
    with setting_up(database, Blank("none")):
        assert database.read_text() == "whole"


def test_a_second_workspace_copies_the_blank_database_and_nothing_of_the_first(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    blank = Blank("ours-1", "DELETE FROM runs")

    def set_up(name):
        with setting_up(tmp_path / name, blank) as copied, closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript(f"CREATE TABLE IF NOT EXISTS runs (name); INSERT INTO runs VALUES ('{name}')")
            return copied, database.execute("SELECT name FROM runs").fetchall()

    assert set_up("first") == (False, [("first",)])
    assert set_up("second") == (True, [("second",)])
    assert set_up("second") == (False, [("second",), ("second",)])
    [kept] = (tmp_path / "cache/secondline").iterdir()
    assert b"first" not in kept.read_bytes()
    kept.write_bytes(kept.read_bytes()[:50])
    assert set_up("after_damage") == (False, [("after_damage",)])
    kept.unlink()
    assert set_up("after_deletion") == (False, [("after_deletion",)])
    kept.write_bytes(b"")
    assert set_up("after_emptying") == (False, [("after_emptying",)])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "first"))
    assert set_up("without_a_cache") == (False, [("without_a_cache",)])


def test_addresses_hold_no_password_and_work_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://ann:s3cret@mlflow.example/team/")
    store = Store.of(tmp_path)
    assert (store.shown, store.ui) == ("https://ann:***@mlflow.example/team/", "https://mlflow.example/team")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///ours.db")
    assert Store.of(tmp_path).shown == f"sqlite:///{tmp_path}/ours.db"


def test_a_period_survives_its_tag():
    period = Period.from_tag(Period("2026-01-01", "abc", {"a": Estimate(1, 0, 2), "b": Estimate(3)}).as_tag())
    assert period.figures["a"].cells() == {"value": 1, "low": 0, "high": 2} and math.isnan(period.figures["b"].low)


def test_a_column_name_stays_text_in_markdown():
    from markdown_it import MarkdownIt

    name = "a|b <img src=x> ![x](http://x/y) *c* `d` &amp; \\"
    page = MarkdownIt().enable("table").render(f"| h |\n|---|\n| {literal(name)} |")
    assert "<td>a|b &lt;img src=x&gt; ![x](http://x/y) *c* `d` &amp;amp; \\</td>" in page
