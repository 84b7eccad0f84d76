"""The figures of each period of a monitoring, kept with its run so that later runs can show their history."""

import json
import math
from dataclasses import dataclass
from typing import Any

from secondline.core.estimate import Estimate

SERIES, FIGURES = "secondline.series", "secondline.period_figures"
MOST_RUNS = 1000


@dataclass(frozen=True)
class Period:
    day: str
    data: str
    """The fingerprint of the watched sample."""
    figures: dict[str, Estimate]

    def as_tag(self) -> str:
        figures = {
            key: [None if math.isnan(number) else float(number) for number in (each.value, each.low, each.high)]
            for key, each in self.figures.items()
        }
        return json.dumps({"day": self.day, "data": self.data, "figures": figures})

    @classmethod
    def from_tag(cls, tag: str) -> "Period":
        stored = json.loads(tag)
        figures = {
            key: Estimate(*(math.nan if number is None else number for number in numbers))
            for key, numbers in stored["figures"].items()
        }
        return cls(stored["day"], stored["data"], figures)


def periods_up_to(client: Any, experiment: str, series: str, current: Period) -> list[Period]:
    """In order, ending with `current`. For each figure of an earlier period, the latest run that has it counts."""
    newest_first = client.search_runs(
        [experiment],
        f"tags.`{SERIES}` = '{series}' AND attributes.status != 'RUNNING' AND attributes.status != 'KILLED'",
        max_results=MOST_RUNS,
        order_by=["attributes.start_time DESC"],
    )
    merged: dict[str, Period] = {}
    for period in (Period.from_tag(run.data.tags[FIGURES]) for run in reversed(newest_first)):
        if period.day < current.day:
            before = merged.get(period.day)
            kept = before.figures if before and before.data == period.data else {}
            merged[period.day] = Period(period.day, period.data, kept | period.figures)
    return [*(merged[day] for day in sorted(merged)), current]
