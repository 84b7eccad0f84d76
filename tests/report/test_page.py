"""The HTML report, in a real browser with no network."""

import re

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from support.browser import open_page
from support.gallery import AWKWARD, gallery
from support.records import ARABIC, FORMULA, PATH, SCRIPT, study
from support.running import examine

import secondline as sl
from secondline.charts import Chart
from secondline.report.drawing import Drawing
from secondline.report.folder import read_record, write_folder
from secondline.report.forms import Report
from secondline.report.record import Record

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def browser_page():
    with open_page() as opened:
        yield opened


@pytest.fixture
def show(browser_page, tmp_path):
    def load(record):
        (tmp_path / "page.html").write_bytes(Report(record).render("html"))
        browser_page.goto((tmp_path / "page.html").as_uri())
        browser_page.wait_for_selector("body[data-state=ready]")
        return browser_page

    browser_page.errors.clear()
    yield load
    assert browser_page.errors == [] and browser_page.outside == []


def with_gallery():
    record = study()
    charts = tuple(Chart(name, spec) for name, spec in gallery(AWKWARD).items())
    record.own_drawings["drift.team"] = Drawing(charts)
    return record


def assert_all_drawn(page):
    # As the browser prints: whatever is not drawn when the event's promises have run is missing on paper.
    page.evaluate(
        """() => addEventListener("afterprint", () => {
            window.printed = [...document.querySelectorAll(".chart")].map((chart) => [
                chart.ariaLabel, chart.querySelectorAll("svg .role-mark > *").length])})"""
    )
    page.pdf(page_ranges="1")
    marks = page.evaluate("window.printed")
    assert marks and [title for title, count in marks if not count] == []


def case_of(sort):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({SCRIPT: rng.normal(size=500), PATH: rng.normal(size=500).round(1)})
    frame[ARABIC] = pd.Categorical(rng.choice(AWKWARD[:3], 500))
    frame["group"] = rng.choice([FORMULA, SCRIPT], 500)
    signal = 1.5 * frame[SCRIPT] + frame[PATH] ** 2 + rng.logistic(size=500)
    classes = pd.qcut(signal, 3, labels=AWKWARD[:3]).astype(str)
    frame["y"] = {"regression": signal, "multiclass": classes}.get(sort, (signal > 1.5).astype(int))
    frame.loc[::17, PATH] = np.nan
    roles = {"target": "y", "protected": ["group"]} | ({} if sort == "multiclass" else {"threshold": 0.5})
    if sort == "scores":
        return sl.Case(None, test=frame.assign(score=1 / (1 + np.exp(-frame[SCRIPT]))), scores="score", **roles)
    estimator = LGBMRegressor if sort == "regression" else LGBMClassifier
    # LightGBM refuses brackets in the names of columns.
    frame = frame.rename(columns={PATH: "a.b"})
    model = estimator(n_estimators=4, learning_rate=0.4, num_leaves=4, verbose=-1)
    model.fit(frame[[SCRIPT, "a.b", ARABIC]][:300], frame["y"][:300])
    return sl.Case(model, train=frame[:300], test=frame[300:], **roles)


@pytest.mark.parametrize("sort", ["binary", "regression", "multiclass", "scores"])
def test_every_chart_of_a_whole_run_is_drawn_from_its_stored_results(sort, show, tmp_path):
    assert write_folder(Record(sort, examine(case_of(sort))), tmp_path) == []
    record = read_record(tmp_path)
    assert Report(record).outline.problems == []
    page = show(record)
    assert_all_drawn(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.broken")
    links = "[...document.querySelectorAll('a')].filter((a) => !document.getElementById(a.hash.slice(1))).length"
    assert page.evaluate(links) == 0


def test_charts_wait_until_they_are_near_but_all_are_printed(show):
    page = show(with_gallery())
    assert page.locator(".chart").last.get_attribute("data-state") is None
    assert_all_drawn(page)


def test_labels_stay_text_on_the_page_in_tooltips_and_in_downloads(show):
    page = show(study())
    assert page.inner_text("h1") == SCRIPT and page.title() == f"Validation of {SCRIPT}"
    page.locator(".chart").scroll_into_view_if_needed()
    page.locator(".chart .mark-symbol path").first.hover()
    assert SCRIPT in page.inner_text("#vg-tooltip-element")
    page.click("text=Table behind this chart")
    page.wait_for_selector("figure td")
    assert page.locator("figure td:first-child").all_inner_texts() == AWKWARD
    with page.expect_download() as download:
        page.click("figure >> text=Download CSV")
    assert list(pd.read_csv(download.value.path())["feature"]) == [SCRIPT, f"'{FORMULA}", *AWKWARD[2:]]
    assert page.evaluate("window.broken") is None


def test_the_filter_and_the_links_work_from_the_keyboard(show):
    page = show(study())

    def listed():
        return page.locator(".findings li:visible .label").all_inner_texts()

    assert listed() == ["F1", "F2", "F3"]
    page.get_by_label("Observations").press("Space")
    page.get_by_label("High").press("Space")
    assert listed() == ["F2", "F3", "O1"]
    page.keyboard.type("/sum(a1)")
    assert listed() == ["F3"] and page.inner_text("#filtered") == "Showing 1 of 4."
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.id") == "F3"
    page.keyboard.press("j")
    assert page.evaluate("document.activeElement.id") == "stage-drift"


def test_a_long_table_opens_in_full(show):
    table = show(study()).locator('[data-exhibit="drift.team.shifts"]')
    assert table.locator("tbody tr").count() == 14
    table.get_by_text("Show all").click()
    assert table.locator("tbody tr").count() == 35


def test_it_works_in_a_frame_that_is_sandboxed_as_mlflows_is(show):
    page = show(study())
    page.goto("about:blank")
    page.evaluate(
        """(html) => {
            const frame = Object.assign(document.createElement("iframe"), {width: 1000, height: 600});
            frame.sandbox = "allow-scripts";
            frame.src = URL.createObjectURL(new Blob([html], {type: "text/html"}));
            document.body.append(frame)}""",
        Report(study()).render("html").decode(),
    )
    frame = page.frame_locator("iframe")
    frame.locator(".findings a").first.click()
    frame.locator(".chart[data-state=drawn] svg").wait_for()
    frame.get_by_text("Copy as CSV").click()
    assert frame.locator("textarea").input_value().startswith("feature,psi")


def test_the_page_stays_under_five_megabytes_and_says_what_gave_way(show):
    record = study()
    noise = pd.DataFrame(np.random.default_rng(0).random((42_000, 10)), columns=list("abcdefghij"))
    record.outcome.results["drift.team"].tables["shifts"] = noise
    page = show(record)
    assert len(page.content().encode()) < 5_000_000
    assert re.search("too large .* results.json", page.inner_text('[data-exhibit="drift.team.shifts"]'))
