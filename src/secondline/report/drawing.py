"""The charts of an Outcome."""

from collections.abc import Sequence

from secondline.charts import Chart
from secondline.checks.catalogue import built_in_checks
from secondline.checks.step import Check
from secondline.core.outcome import Outcome


def charts_of(outcome: Outcome, own_checks: Sequence[Check] = ()) -> dict[str, Sequence[Chart]]:
    checks = {check.name: check for check in (*built_in_checks(outcome.stages), *own_checks)}
    return {name: checks[name].draw(result) for name, result in outcome.results.items() if name in checks}
