"""The report as one HTML file that needs no network."""

import base64
import gzip
import json
import re
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from secondline.charts import Spec
from secondline.charts.still import styled
from secondline.charts.style import LETTER_WIDTH
from secondline.core.files import digest, replacing
from secondline.core.finding import Severity
from secondline.core.user_cache import UNUSABLE, user_cache
from secondline.core.words import counted
from secondline.report.outline import facts
from secondline.report.outline.sections import OPEN_LINES, Table
from secondline.report.outline.sheets import sheet
from secondline.report.outline.whole import HOW_TO_READ, Outline
from secondline.report.spreadsheet import as_csv

_EXPORTS = "window.vegaEmbed = vegaEmbed;"
MOST_BYTES = 4_800_000
_TOO_LARGE = {"absent": "This is too large for the page. Its figures are in results.json."}


@cache
def templates() -> Environment:
    loader = PackageLoader("secondline.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"facts": facts, "counted": counted, "sheet": sheet, "OPEN_LINES": OPEN_LINES}
    environment.filters["with_code"] = _with_code
    return environment


def _with_code(text: str) -> Markup:
    """Messages put the keys of a plan in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def render_html(outline: Outline) -> bytes:
    page = templates().get_template("report.html")
    given = {"outline": outline, "record": outline.record, "review": outline.record.review, "extent": _extent}
    given |= {"severities": list(Severity)[::-1], "how_to_read": HOW_TO_READ, "vega": _vega()}
    room = MOST_BYTES - len(page.render(given, exhibits="").encode())
    return page.render(given, exhibits=_packed(outline, room)).encode()


@cache
def _vega() -> str:
    """Bundling takes a second."""
    name = f"vega-{digest(version('vl-convert-python'), _EXPORTS)[:16]}.js.gz"
    # Compressed for the checksum: a damaged script would give a report without charts.
    with suppress(*UNUSABLE, EOFError, zlib.error):
        if kept := gzip.decompress((user_cache() / name).read_bytes()):
            return kept.decode()
    bundle = vl_convert.javascript_bundle(_EXPORTS)
    with suppress(*UNUSABLE), replacing(user_cache() / name) as scratch:
        scratch.write_bytes(gzip.compress(bundle.encode(), compresslevel=1))
    return bundle


def _packed(outline: Outline, room: int) -> str:
    """Each chart and table by its place on the page. If they do not all fit, the largest give way."""
    exhibits: dict[str, dict[str, Any]] = {}
    for check in outline.checks:
        exhibits |= {f"figure-{figure.number}": {"spec": styled(figure.chart.spec)} for figure in check.figures}
        exhibits |= {table.key: _table(table) for table in check.tables}
    while (excess := len(packed := _pack(exhibits)) - room) > 0:
        sizes = {key: len(_pack(each)) for key, each in exhibits.items() if each is not _TOO_LARGE}
        if not sizes:
            break
        while excess > 0 and sizes:
            largest = max(sizes, key=sizes.__getitem__)
            exhibits[largest], excess = _TOO_LARGE, excess - sizes.pop(largest)
    return packed


def _table(table: Table) -> dict[str, Any]:
    return vars(sheet(table.frame)) | {"csv": as_csv(table.frame)}


def _pack(content: dict[str, Any]) -> str:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _extent(spec: Spec) -> tuple[int, int]:
    """About the room that a chart will take, so that the page does not jump when it is drawn."""
    if panels := spec.get("concat"):
        rows = -(-len(panels) // spec.get("columns", 1))
        return 800, rows * (_extent(panels[0])[1] + 15)
    width, height = (spec[key] if isinstance(spec.get(key), int | float) else 400 for key in ("width", "height"))
    first = spec.get("data", {}).get("values", [])[:1]
    side = 40 * LETTER_WIDTH if first and {"_down", "_name"} & set(first[0]) else 0
    return int(1.1 * (width + side + 55)), int(1.1 * (height + 65))
