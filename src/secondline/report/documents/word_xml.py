"""The parts of a Word document for which python-docx has no interface."""

from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph
from docx.text.run import Run

_AFTER_BORDERS = ("w:shd", "w:tblLayout", "w:tblCellMar", "w:tblLook")


def element(tag: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def shading(colour: str) -> Any:
    return element("shd", val="clear", color="auto", fill=colour)


def rule_table(table: Any, colour: str, boxed: bool) -> None:
    sides = ("top", "left", "bottom", "right", "insideH", "insideV") if boxed else ("top", "bottom", "insideH")
    borders = element("tblBorders", *(element(side, val="single", sz=4, color=colour) for side in sides))
    table._tbl.tblPr.insert_element_before(borders, *_AFTER_BORDERS)


def open_field(paragraph: Paragraph, instruction: str) -> None:
    """What follows, up to `close_field`, shows until Word next computes the field."""
    code = element("instrText")
    code.text = f" {instruction} "
    code.set(qn("xml:space"), "preserve")
    for part in (element("fldChar", fldCharType="begin"), code, element("fldChar", fldCharType="separate")):
        paragraph.add_run()._r.append(part)


def close_field(paragraph: Paragraph) -> None:
    paragraph.add_run()._r.append(element("fldChar", fldCharType="end"))


def add_field(paragraph: Paragraph, instruction: str, shown: str) -> None:
    open_field(paragraph, instruction)
    paragraph.add_run(shown)
    close_field(paragraph)


def bookmark(paragraph: Paragraph, name: str, number: int) -> None:
    paragraph.runs[0]._r.addprevious(element("bookmarkStart", id=number, name=name))
    paragraph._p.append(element("bookmarkEnd", id=number))


def link(run: Run, anchor: str) -> None:
    wrapper = element("hyperlink", anchor=anchor)
    run._r.addprevious(wrapper)
    wrapper.append(run._r)
