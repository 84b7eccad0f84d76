import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import vl_convert
from support.gallery import AWKWARD, gallery

from secondline import charts
from secondline.charts import still
from secondline.charts.labels import fitted, speller, wrapped
from secondline.charts.style import PAGE_WIDTH, series_colours

GALLERY = gallery(AWKWARD)


def marks(spec, sort):
    """The drawn items of one sort, outside axes and legends."""

    def walk(node):
        if node.get("marktype") == sort and node["role"] == "mark":
            yield from node["items"]
        for child in node.get("items", ()):
            yield from walk(child)

    return list(walk(vl_convert.vegalite_to_scenegraph(spec)["scenegraph"]))


@pytest.mark.parametrize("name", GALLERY)
def test_every_chart_fits_the_page_and_keeps_labels_as_text(name):
    json.dumps(GALLERY[name], allow_nan=False)
    picture = ElementTree.fromstring(still.svg(GALLERY[name]))
    assert float(picture.get("width")) < PAGE_WIDTH + 110
    assert not [each for each in picture.iter() if each.tag.endswith("script")]
    assert "'quoted'" in "".join(picture.itertext())


def test_labels_that_are_words_of_javascript_are_drawn():
    names = ["constructor", "if", "__proto__", "two\u2028lines"]
    frame = pd.DataFrame({"name": names * 2, "at": np.repeat([0, 1], 4), "value": range(8)})
    assert len(marks(charts.lines(frame, x="at", y="value", x_title="if", y_title="", color="name"), "line")) == 8
    assert len(marks(charts.columns(frame, x="name", y="value", x_title="", y_title="", color="at"), "rect")) == 8
    assert len(marks(charts.bars(frame, label="name", value="value", title="", color="name"), "rect")) == 8


def test_a_table_without_lines_or_figures_still_draws():
    frame = pd.DataFrame({"name": ["a"], "value": [np.nan], "low": [np.nan], "high": [np.inf]})
    axes = {"x_title": "", "y_title": ""}
    for table in (frame, frame.iloc[:0]):
        for spec in [
            charts.bars(table, label="name", value="value", title=""),
            charts.lines(table, x="low", y="value", **axes, diagonal=True),
            charts.heatmap(table, x="name", y="name", value="value", title="", **axes),
            charts.effects(table, by="name", x="low", label="name", y="value", y_title=""),
        ]:
            json.dumps(spec, allow_nan=False)
            assert still.svg(spec).startswith("<svg")


def test_bars_keep_the_tables_order_and_are_as_long_as_their_values():
    frame = pd.DataFrame({"name": ["z", "a", "m"], "value": [1.0, 4.0, 2.0]})
    drawn = sorted(marks(charts.bars(frame, label="name", value="value", title=""), "rect"), key=lambda bar: bar["y"])
    assert [bar["width"] / drawn[0]["width"] for bar in drawn] == pytest.approx([1, 4, 2])


def test_each_step_of_a_waterfall_starts_where_the_last_ended():
    frame = pd.DataFrame({"name": ["Total", "b"], "value": [2.0, -0.5]})
    spec = charts.waterfall(frame, label="name", value="value", title="", start=1.0)
    start, up, down, total = sorted(marks(spec, "rect"), key=lambda bar: bar["y"])
    assert up["x"] == pytest.approx(start["x"])
    assert down["x"] + down["width"] == pytest.approx(up["x"] + up["width"])
    assert total["x"] == pytest.approx(down["x"]) and up["width"] == pytest.approx(4 * down["width"])


def test_the_boxes_of_a_tree_do_not_overlap_and_children_follow_their_parent():
    frame = pd.DataFrame({"node": range(15), "parent": (np.arange(15) - 1) // 2, "rule": AWKWARD[-1], "value": 0.1})
    boxes = marks(charts.tree(frame, node="node", parent="parent", label="rule", value="value", title=""), "rect")
    for node, box in enumerate(boxes):
        assert not node or box["x"] > boxes[(node - 1) // 2]["x"] + box["width"]
        assert all(other["x"] != box["x"] or abs(other["y"] - box["y"]) > box["height"] for other in boxes[:node])


def test_a_series_keeps_its_colour_in_a_panel_that_lacks_the_others():
    frame = pd.DataFrame({"part": ["one", "one", "two"], "series": ["a", "b", "b"], "x": list("pqq"), "y": 1.0})
    axes = {"x": "x", "y": "y", "x_title": "", "y_title": "", "color": "series"}
    first, second, alone = marks(charts.panels(frame, by="part", draw=lambda t: charts.columns(t, **axes)), "rect")
    assert first["fill"] != second["fill"] == alone["fill"]


def test_samples_have_one_colour_in_every_chart():
    assert series_colours(["train", "test"])["range"][1] == series_colours(["test", "other"])["range"][0]
    assert len(set(series_colours(["model", "test", "a", "b"])["range"])) == 4


def test_long_labels_that_differ_only_in_the_middle_stay_apart():
    shown = fitted(pd.Series([f"{'x' * 40}{middle}{'y' * 40}" for middle in "aba"]), 20)
    assert shown[0] == shown[2] != shown[1]
    assert all(len(line) <= 30 for line in wrapped(AWKWARD[-1] * 3, 30))
    assert "".join(wrapped(AWKWARD[-1], 30)) == AWKWARD[-1]


@pytest.mark.parametrize(
    ("values", "percent", "spelled"),
    [
        ([0.8261, 0.05], False, ["0.826", "0.050"]),
        ([1200.0, 3.0], False, ["1,200", "3"]),
        ([0.1234, -0.00001], True, ["12.3%", "0.0%"]),
        ([0.1234, 0.00001, 0], True, ["12.3%", "< 0.1%", "0.0%"]),
        ([1628918481.5, 95723684.0], False, ["1.63B", "0.10B"]),
        ([10_000_001, 12], False, ["10,000,001", "12"]),
        ([-2.5e-9], False, ["−2.5e−09"]),
    ],
)
def test_figures_of_a_column_share_their_decimals(values, percent, spelled):
    assert list(map(speller(pd.Series(values), percent), values)) == spelled


def test_a_lone_point_of_a_line_shows_its_interval():
    point = pd.DataFrame({"period": ["January"], "auc": [0.8], "low": [0.7], "high": [0.9]})
    drawn = still.svg(charts.lines(point, x="period", y="auc", x_title="", y_title=""))
    [length] = re.findall(r'mark-rule role-mark.*?<line [^>]*y2="(-?[\d.]+)"', drawn)
    assert abs(float(length)) > 100
