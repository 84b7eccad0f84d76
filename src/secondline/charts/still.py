"""Charts as still images, drawn without a browser."""

from typing import Any

import vl_convert

from secondline.charts.chart import Spec
from secondline.charts.labels import printable
from secondline.charts.style import CONFIG


def styled(spec: Spec) -> Spec:
    """A team's own Vega-Lite gets the common style, unless it brings its own."""
    return {"config": CONFIG} | spec


def svg(spec: Spec) -> str:
    # No address is allowed, so that drawing never reaches the network.
    return vl_convert.vegalite_to_svg(_printable(styled(spec)), allowed_base_urls=[])


def png(spec: Spec, scale: float = 2.0) -> bytes:
    return vl_convert.svg_to_png(svg(spec), scale=scale)


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_printable(each) for each in value]
    return printable(value) if isinstance(value, str) else value
