"""The charts of an Outcome. A check that cannot draw costs its own charts, and nothing else."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from secondline.charts import Chart
from secondline.checks.execution import attempt
from secondline.checks.step import Check
from secondline.core.outcome import Outcome
from secondline.core.result import Result


@dataclass(frozen=True)
class Drawing:
    charts: tuple[Chart, ...] = ()
    problem: str = ""
    """Why there are none."""


def draw(check: Check, result: Result) -> Drawing:
    charts: list[Chart] = []

    def work() -> None:
        # Through JSON, so that a spec that could not be stored fails here.
        drawn = [(chart, json.dumps(chart.spec, allow_nan=False)) for chart in check.draw(result)]
        charts.extend(Chart(chart.title, json.loads(spec), chart.table, chart.note) for chart, spec in drawn)

    problem = attempt(work).reason
    return Drawing(tuple(charts), problem)


class Drawings(dict[str, Drawing]):
    """The charts of one Outcome by check, each drawn once."""

    def of(self, check: Check, result: Result) -> Drawing:
        if check.name not in self:
            self[check.name] = draw(check, result)
        return self[check.name]

    def of_all(self, outcome: Outcome, checks: Iterable[Check]) -> dict[str, Drawing]:
        results = outcome.results
        return {check.name: self.of(check, results[check.name]) for check in checks if check.name in results}
