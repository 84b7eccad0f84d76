import shutil
import subprocess
import unicodedata
from io import BytesIO
from zipfile import ZipFile

import docx
import openpyxl
import pandas as pd
import pytest
from docx.shared import Pt
from support.gallery import AWKWARD
from support.records import ARABIC, FORMULA, IMPORT, PATH, SCRIPT, study

from secondline.charts import Chart
from secondline.report.drawing import Drawing
from secondline.report.forms import Report


@pytest.fixture(scope="module")
def report():
    record = study(opinion="Fit for use, with limits.", comments={"drift": "A bell \x07 rang."})
    wide = pd.DataFrame({f"quite_a_long_heading_{column}": [column, 0.5] for column in range(20)})
    record.outcome.results["drift.team"].tables["wide"] = wide
    record.own_drawings["drift.team"] = Drawing((Chart("Broken", {"mark": "no such mark"}),))
    return Report(record)


def cells(document):
    return [cell.text for table in document.tables for row in table.rows for cell in row.cells]


def test_word_has_real_headings_captions_tables_and_room_to_sign(report):
    document = docx.Document(BytesIO(report.render("docx")))

    def styled(name):
        return [each.text for each in document.paragraphs if each.style.name == name]

    assert styled("Title") == [f"Validation of {SCRIPT}"]
    assert [text.split("  ")[1] for text in styled("Heading 1")] == [
        *("Summary", "Model and data", "Weaknesses", "Drift"),
        *("What was not tested", "Opinion and sign-off", "How to repeat this run"),
    ]
    assert f"Figure 1. Effects, {IMPORT}" in styled("Caption") and len(document.inline_shapes) == 1
    assert {*AWKWARD, "Fit for use, with limits.", "Signature", "Quite a long heading 19"} <= set(cells(document))
    assert any(text.startswith("Broken. It could not be drawn") for text in styled("Report Aside"))
    body = document.element.body
    assert set(body.xpath("//w:hyperlink/@w:anchor")) == set(body.xpath("//w:bookmarkStart/@w:name"))


@pytest.mark.parametrize("suffix", [".docx", ".dotx"])
def test_word_takes_the_teams_template(report, tmp_path, suffix):
    template = docx.Document()
    template.add_paragraph("Our cover page")
    template.sections[0].header.paragraphs[0].text = "Confidential"
    template.styles["Heading 1"].font.size = Pt(31)
    template.styles["Caption"].delete()
    template.save(plain := BytesIO())
    with ZipFile(plain) as source, ZipFile(tmp_path / f"team{suffix}", "w") as target:
        for name in source.namelist():
            declared = b"template.main" if suffix == ".dotx" else b"document.main"
            target.writestr(name, source.read(name).replace(b"document.main", declared))
    document = docx.Document(BytesIO(Report(report.record, tmp_path / f"team{suffix}").render("docx")))
    assert [each.text for each in document.paragraphs[:2]] == ["Our cover page", f"Validation of {SCRIPT}"]
    assert document.sections[0].header.paragraphs[0].text == "Confidential"
    assert document.styles["Heading 1"].font.size == Pt(31)
    assert any(each.style.name == "Caption" for each in document.paragraphs)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler is not installed")
def test_the_pdf_keeps_every_label_as_text(report):
    read = subprocess.run(["pdftotext", "-", "-"], input=report.render("pdf"), capture_output=True, check=True)
    text = unicodedata.normalize("NFKC", read.stdout.decode()).replace("\u200b", "")
    for expected in (SCRIPT, FORMULA, IMPORT, PATH, "Fit for use, with limits.", "Figure 1.", "(continued)"):
        assert expected in text
    assert set(ARABIC) <= set(text)


def test_the_workbook_holds_every_table_and_no_formula(report):
    book = openpyxl.load_workbook(BytesIO(report.render("xlsx")))
    assert book.sheetnames[5:] == ["3.1 Effects", "4.1 Shifts", "4.1 Wide"]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    written = pd.DataFrame(book["3.1 Effects"].iter_rows(min_row=5, values_only=True))
    effects = report.record.outcome.results["residuals.team"].tables["effects"]
    pd.testing.assert_frame_equal(written.set_axis(effects.columns, axis=1), effects)
    assert [row[0] for row in book["Findings"].iter_rows(min_row=5, values_only=True)] == ["F1", "F2", "F3", "O1"]
