"""The report as a PDF, set by Typst. All text reaches it as data, so none is read as markup."""

import json
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from secondline.charts.labels import printable
from secondline.core.errors import import_extra
from secondline.report.documents.blocks import TONES, Block


def render_pdf(blocks: list[Block], title: str) -> bytes:
    typst = import_extra("typst", "documents")
    stored = [asdict(block) | {"type": type(block).__name__} for block in blocks]
    # Through the decoder, which visits every text.
    cleaned = json.loads(json.dumps({"title": title, "tones": TONES, "blocks": stored}), object_hook=_printable)
    with TemporaryDirectory() as scratch:
        layout = Path(scratch, "report.typ")
        layout.write_bytes((files("secondline.report") / "templates" / layout.name).read_bytes())
        layout.with_suffix(".json").write_text(json.dumps(cleaned))
        return typst.compile(str(layout))


def _printable(content: dict[str, object]) -> dict[str, object]:
    return {key: printable(value) if isinstance(value, str) else value for key, value in content.items()}
