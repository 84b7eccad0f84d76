"""charts.json.gz: the charts as a run drew them. The results are whole without it."""

import gzip
import json
import zlib
from pathlib import Path

from secondline.report.drawing import Drawing
from secondline.report.outline.whole import Outline
from secondline.report.record import Record
from secondline.report.stored.reading import read_drawing


def packed_charts(outline: Outline) -> bytes:
    drawn = {
        section.check.name: {"charts": [vars(figure.chart) for figure in section.figures], "problem": ""}
        for section in outline.checks
        if not section.undrawn
    }
    text = json.dumps({"created": outline.record.created, "checks": drawn}, separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=6, mtime=0)


def unpacked_charts(path: Path, record: Record) -> dict[str, Drawing]:
    """Nothing, if the file is absent, damaged or of another run."""
    try:
        content = json.loads(gzip.decompress(path.read_bytes()))
        checks = content["checks"] if content["created"] == record.created else {}
        return {name: read_drawing(stored) for name, stored in checks.items()}
    except (OSError, EOFError, ValueError, KeyError, zlib.error):
        return {}
