"""A check's tables and charts as files that the MLflow UI displays."""

import json
import os
import shutil
from importlib.metadata import version
from pathlib import Path

from secondline.charts import still
from secondline.charts.chart import Spec
from secondline.core.files import digest, write_text
from secondline.core.result import Result, metric_key
from secondline.report.drawing import Drawing
from secondline.report.spreadsheet import as_csv
from secondline.tracking.painter import Painter

_RENDERER = version("vl-convert-python")


class CheckFiles:
    def __init__(self, cache: Path) -> None:
        """Drawing is most of what a rerun would cost, so images are cached with the work."""
        self._cache, self.painter = cache, Painter()

    def write(self, check: str, result: Result, drawing: Drawing, folder: Path) -> None:
        stem = metric_key(*check.split("."))
        for name, table in result.tables.items():
            write_text(folder / "tables" / f"{stem}.{metric_key(name)}.csv", as_csv(table))
        for number, chart in enumerate(drawing.charts, start=1):
            if image := self._image(chart.spec):
                (folder / "charts").mkdir(parents=True, exist_ok=True)
                shutil.copyfile(image, folder / "charts" / f"{stem}.{number}.svg")

    def _image(self, spec: Spec) -> Path | None:
        path = self._cache / f"{digest(json.dumps(still.styled(spec), sort_keys=True), _RENDERER)}.svg"
        if path.exists():
            os.utime(path)
        elif image := self.painter.svg(spec):
            write_text(path, image)
        else:
            return None
        return path
