"""Charts as still images, drawn without a browser."""

import vl_convert

from secondline.charts.chart import Spec
from secondline.charts.style import CONFIG


def styled(spec: Spec) -> Spec:
    """A team's own Vega-Lite gets the common style, unless it brings its own."""
    return {"config": CONFIG} | spec


def svg(spec: Spec) -> str:
    # No address is allowed, so that drawing never reaches the network.
    return vl_convert.vegalite_to_svg(styled(spec), allowed_base_urls=[])


def png(spec: Spec, scale: float = 2.0) -> bytes:
    return vl_convert.svg_to_png(svg(spec), scale=scale)
