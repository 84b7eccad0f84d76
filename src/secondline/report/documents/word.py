"""The report as a Word document, with real headings, tables, captions and links, for a committee to edit."""

from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import vl_convert
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Pt, RGBColor

from secondline.charts.labels import printable
from secondline.report.documents import word_xml as xml
from secondline.report.documents.blocks import (
    TONES,
    Block,
    Cell,
    Contents,
    Grid,
    Heading,
    Paragraph,
    Picture,
)
from secondline.report.documents.word_styles import BLUE, MUTED, RULE, WASH, open_document

_FIRST_BOOKMARK = 10_000
"""Clear of those in a template."""


def render_word(blocks: list[Block], title: str, template: Path | None = None) -> bytes:
    document = open_document(template, printable(title))
    document.core_properties.title = printable(title)[:255]
    document.core_properties.created = document.core_properties.modified = datetime.now(UTC)
    writer = _Writer(document)
    for position, block in enumerate(blocks):
        match block:
            case Heading():
                writer.heading(block, _FIRST_BOOKMARK + position)
            case Paragraph():
                writer.paragraph(block)
            case Grid():
                writer.grid(block)
            case Picture():
                writer.picture(block)
            case Contents():
                writer.contents(block)
    document.save(file := BytesIO())
    return file.getvalue()


class _Writer:
    def __init__(self, document: Any) -> None:
        self.document = document
        page = document.sections[-1]
        self.width = page.page_width - page.left_margin - page.right_margin
        self.height = page.page_height - page.top_margin - page.bottom_margin
        self.opening_pages = any(each.text.strip() for each in document.paragraphs) or bool(document.tables)
        # python-docx searches all styles on each use of a name.
        self.styles = {style.name: style.style_id for style in document.styles}

    def heading(self, block: Heading, number: int) -> None:
        paragraph = self._add(block.text, f"Heading {block.level}" if block.level else "Title")
        if block.new_page or (self.opening_pages and not block.level):
            paragraph.paragraph_format.page_break_before = True
        if block.anchor:
            xml.bookmark(paragraph, block.anchor, number)

    def paragraph(self, block: Paragraph) -> None:
        paragraph = self._add("", "Normal" if block.role == "body" else f"Report {block.role.capitalize()}")
        if block.label:
            paragraph.add_run(printable(block.label) + " ").bold = True
        paragraph.add_run(printable(block.text))

    def contents(self, block: Contents) -> None:
        """A table of contents whose links work at once. Word adds page numbers when the field is updated."""
        self._add("Contents", "TOC Heading").paragraph_format.page_break_before = True
        for position, heading in enumerate(block.headings):
            paragraph = self._add("", f"toc {heading.level}")
            if not position:
                xml.open_field(paragraph, r'TOC \o "1-2" \h \z \u')
            xml.link(paragraph.add_run(printable(heading.text)), heading.anchor)
        xml.close_field(paragraph)

    def picture(self, block: Picture) -> None:
        self._caption("Figure", block.number, block.caption)
        scale = min(1, self.width / Pt(block.width), 0.85 * self.height / Pt(block.height))
        paragraph = self._add("", "Normal")
        paragraph.paragraph_format.keep_with_next = bool(block.note)
        image = BytesIO(vl_convert.svg_to_png(block.svg, scale=2))
        shape = paragraph.add_run().add_picture(image, width=Pt(block.width * scale))
        shape._inline.docPr.set("descr", printable(block.caption))
        if block.note:
            self._add(block.note, "Report Note")

    def grid(self, block: Grid) -> None:
        if block.caption:
            self._caption("Table", block.number, block.caption)
        table = self.document.add_table(0, len(block.widths))
        table.autofit = False
        xml.rule_table(table, MUTED if block.height else RULE, boxed=bool(block.height))
        for column, width in zip(table.columns, block.widths, strict=True):
            column.width = Emu(int(self.width * width / sum(block.widths)))
        lines = [[Cell(name, bold=True) for name in block.headings]] * bool(block.headings) + block.lines
        for position, line in enumerate(lines):
            row, heads = table.add_row(), bool(block.headings) and not position
            row._tr.get_or_add_trPr().extend(map(xml.element, ["cantSplit", "tblHeader"] if heads else ["cantSplit"]))
            if block.height and not heads:
                row.height = Pt(block.height)
            for column, (place, cell) in enumerate(zip(row.cells, line, strict=True)):
                paragraph = self._fill(place, cell, "Report Table Small" if block.small else "Report Table", heads)
                if block.numeric and block.numeric[column]:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if heads or (block.together and position < len(lines) - 1):
                    paragraph.paragraph_format.keep_with_next = True
        # Word joins two tables that touch.
        self._add("", "Report Gap")

    def _fill(self, place: Any, cell: Cell, style: str, heads: bool) -> Any:
        paragraph = place.paragraphs[0]
        paragraph._p.style = self.styles[style]
        run = paragraph.add_run(printable(cell.text))
        colour, ground = TONES.get(cell.tone, (BLUE if cell.link else "", WASH if heads else ""))
        if cell.bold or cell.tone:
            run.bold = True
        if colour:
            run.font.color.rgb = RGBColor.from_string(colour.upper())
        if ground:
            place._tc.get_or_add_tcPr().append(xml.shading(ground))
        if cell.link:
            xml.link(run, cell.link)
        return paragraph

    def _caption(self, sort: str, number: int, text: str) -> None:
        paragraph = self._add(f"{sort} ", "Caption")
        paragraph.paragraph_format.keep_with_next = True
        xml.add_field(paragraph, rf"SEQ {sort} \* ARABIC", str(number))
        paragraph.add_run(f". {printable(text)}")

    def _add(self, text: str, style: str) -> Any:
        paragraph = self.document.add_paragraph(printable(text))
        paragraph._p.style = self.styles[style]
        return paragraph
