"""The report as one HTML file that needs no network."""

import vl_convert
from jinja2 import Environment, PackageLoader

from secondline.core.words import number
from secondline.report.record import Record


def render_html(record: Record) -> str:
    environment = Environment(loader=PackageLoader("secondline.report"), autoescape=True)
    environment.filters["cell"] = lambda value: number(value, 4) if isinstance(value, float) else value
    return environment.get_template("report.html").render(
        record=record,
        charts={name: drawing.charts for name, drawing in record.drawings().items()},
        vega=vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;"),
    )
