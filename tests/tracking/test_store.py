import math

import pytest

from secondline.core.estimate import Estimate
from secondline.tracking.databases import setting_up
from secondline.tracking.markdown import literal
from secondline.tracking.periods import Period
from secondline.tracking.store import Store


def test_a_database_whose_creation_was_cut_off_is_made_again_but_a_whole_one_is_kept(tmp_path):
    database = tmp_path / "runs.db"
    with pytest.raises(KeyboardInterrupt), setting_up(database):
        database.write_text("half")
        raise KeyboardInterrupt
    with setting_up(database):
        assert not database.exists()
        database.write_text("whole")
    with pytest.raises(KeyboardInterrupt), setting_up(database):
        raise KeyboardInterrupt
    with setting_up(database):
        assert database.read_text() == "whole"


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
