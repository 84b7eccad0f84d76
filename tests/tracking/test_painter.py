import pytest

from secondline.charts import still
from secondline.core.faults import Fault
from secondline.tracking.painter import Painter


def test_another_process_draws_the_same_image_survives_a_bad_chart_and_is_missed_when_it_dies():
    painter, spec = Painter(), {"data": {"values": [{"x": "né"}]}, "mark": "text", "encoding": {"text": {"field": "x"}}}
    try:
        assert painter.svg({"mark": "none of them"}) is None
        assert painter.svg(spec) == still.svg(spec)
    finally:
        painter.close()
    with pytest.raises(Fault, match="has died"):
        painter.svg(spec)
