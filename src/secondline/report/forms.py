"""The forms of the report, all from one outline."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import get_args

from secondline.core.errors import BadInput, import_extra
from secondline.plan.review import Form
from secondline.report.documents.blocks import Block
from secondline.report.documents.composing import compose
from secondline.report.documents.pdf import render_pdf
from secondline.report.documents.workbook import render_workbook
from secondline.report.html import render_html
from secondline.report.outline.whole import Outline, outline_of
from secondline.report.record import Record

FORMS: tuple[str, ...] = get_args(Form)


def known_forms(names: Iterable[str]) -> list[str]:
    forms = list(dict.fromkeys(names))
    for form in (each for each in forms if each not in FORMS):
        raise BadInput(f"The report has no format '{form}'. Choose from {', '.join(FORMS)}.")
    return forms


class Report:
    def __init__(self, record: Record, template: Path | None = None) -> None:
        self.record, self.template = record, template
        self.title = f"Validation of {record.name}"

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.record)

    def render(self, form: str) -> bytes:
        match known_forms([form])[0]:
            case "html":
                return render_html(self.outline)
            case "xlsx":
                return render_workbook(self.outline)
            case "pdf":
                import_extra("typst", "documents")
                return render_pdf(self._blocks, self.title)
            case _:
                import_extra("docx", "documents")
                from secondline.report.documents.word import render_word

                return render_word(self._blocks, self.title, self.template)

    @cached_property
    def _blocks(self) -> list[Block]:
        """Word and PDF share their drawn charts."""
        return compose(self.outline)
