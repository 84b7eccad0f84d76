"""The Word document that the report is written into: a team's template, or a blank one in the report's style."""

from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.shared import Mm, Pt, RGBColor

from secondline.core.errors import BadInput
from secondline.report.documents.word_xml import add_field, element, shading

INK, MUTED, RULE, WASH, BLUE = "1b2430", "566170", "dfe3e9", "f5f7f9", "0b5fa5"


class _Look(NamedTuple):
    size: float
    before: float
    after: float
    bold: bool = False
    colour: str = INK
    leads: bool = False
    """Whether it stays on the page of what follows."""


_LOOKS = {
    "Normal": _Look(10, 0, 6),
    "Title": _Look(22, 0, 8, bold=True),
    "Heading 1": _Look(15, 20, 6, bold=True, leads=True),
    "Heading 2": _Look(11.5, 14, 4, bold=True, leads=True),
    "TOC Heading": _Look(15, 20, 6, bold=True, leads=True),
    "toc 1": _Look(9.5, 4, 0, bold=True),
    "toc 2": _Look(9, 0, 0),
    "Caption": _Look(8.5, 10, 3, bold=True, leads=True),
    "Footer": _Look(8, 0, 0, colour=MUTED),
    "Report Lead": _Look(11, 0, 6, leads=True),
    "Report Opening": _Look(10, 0, 6, leads=True),
    "Report Note": _Look(8, 3, 5, colour=MUTED),
    "Report Aside": _Look(9.5, 6, 8),
    "Report Code": _Look(8, 0, 6),
    "Report Table": _Look(8.5, 2.5, 2.5),
    "Report Table Small": _Look(7.5, 1.5, 1.5),
    "Report Gap": _Look(4, 0, 0),
}


def open_document(template: Path | None, title: str) -> Any:
    """A template keeps its own styles, and gains only those that it lacks."""
    document = _read(template) if template else _blank(title)
    for name, look in _LOOKS.items():
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=not name.startswith("Report"))
        elif template:
            continue
        _apply(document, name, look, own=not template)
    return document


def _read(template: Path) -> Any:
    try:
        return docx.Document(_as_document(template))
    except OSError as error:
        raise BadInput(f"The template {template} cannot be read: {error.strerror}.") from error
    except (BadZipFile, KeyError, ValueError) as error:
        raise BadInput(f"The template {template} is not a Word file (.docx or .dotx).") from error


def _as_document(template: Path) -> BytesIO:
    """A .dotx differs from a .docx only in its declared type, which python-docx refuses."""
    copy = BytesIO()
    with ZipFile(template) as source, ZipFile(copy, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == "[Content_Types].xml":
                content = content.replace(b"wordprocessingml.template.main", b"wordprocessingml.document.main")
            target.writestr(name, content)
    return copy


def _blank(title: str) -> Any:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    footer = page.footer.paragraphs[0]
    footer.add_run(f"{title}  ·  page ")
    add_field(footer, "PAGE", "1")
    document.core_properties.author = document.core_properties.comments = ""
    return document


def _apply(document: Any, name: str, look: _Look, own: bool) -> None:
    style = document.styles[name]
    # Clears the theme's fonts and rules, which would override what is set here.
    for old in (style.element.rPr, style.element.pPr):
        if old is not None:
            style.element.remove(old)
    if name != "Normal" and "Normal" in document.styles:
        style.base_style = document.styles["Normal"]
    if name in ("Report Aside", "Report Code"):
        style.element.get_or_add_pPr().append(shading(WASH))
    if name.startswith("Heading"):
        style.element.get_or_add_pPr().append(element("outlineLvl", val=int(name[-1]) - 1))
    font, spacing = style.font, style.paragraph_format
    font.size, font.bold, font.color.rgb = Pt(look.size), look.bold, RGBColor.from_string(look.colour.upper())
    font.name = "Consolas" if name == "Report Code" else "Arial" if own else None
    # Arabic and other complex scripts have a size of their own.
    style.element.rPr.sz.addnext(element("szCs", val=round(2 * look.size)))
    spacing.space_before, spacing.space_after, spacing.keep_with_next = Pt(look.before), Pt(look.after), look.leads
    spacing.line_spacing = 1.08
    if name == "toc 2":
        spacing.left_indent = Mm(5)
