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


def draw_outcome(outcome: Outcome, checks: Iterable[Check]) -> dict[str, Drawing]:
    results = outcome.results
    return {check.name: draw(check, results[check.name]) for check in checks if check.name in results}
