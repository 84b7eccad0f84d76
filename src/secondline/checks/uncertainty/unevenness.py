"""Rows that the intervals or sets cover too seldom. These are the validator's own, so it is no fault of the model."""

from dataclasses import replace

from secondline.checks.uncertainty.calibration import Applied, Conformal
from secondline.checks.uncertainty.methods import TITLES
from secondline.core.arrays import Ints
from secondline.core.finding import Kind
from secondline.core.result import Suspicion
from secondline.core.words import percent, with_interval
from secondline.stats.conformal import p_undercovers
from secondline.stats.proportions import Proportion

UNEVEN_COVERAGE = Kind(
    "uneven_coverage",
    size="shortfall of a segment's coverage from the level",
    thresholds=(0.05, 0.10, 0.20),
    advice="Use the adaptive method where single rows matter, or calibrate each segment on its own.",
    explained_by=("uneven_coverage",),
)
FEWEST_ROWS = 30


def uneven(
    conformal: Conformal, applied: Applied, rows: Ints, where: str, features: tuple[str, ...], table: str
) -> list[Suspicion]:
    if len(rows) < FEWEST_ROWS or not applied.sample.has_outcomes:
        return []
    design = applied.sample.design.take(rows)
    covered = Proportion.of(applied.bands[conformal.main].covered[rows], design)
    sentence = (
        f"Where {where}, the {percent(conformal.level)} {conformal.what}s cover "
        f"{with_interval(covered.estimate, percent)} of {applied.sample.name} rows."
    )
    if conformal.adaptive != conformal.main:
        adapted = float(design.shares @ applied.bands[conformal.adaptive].covered[rows])
        sentence += f" With {TITLES[conformal.adaptive].lower()} it is {percent(adapted)}."
    p_value = p_undercovers(covered, conformal.level, conformal.calibration_units)
    size = covered.estimate.scaled(-1, conformal.level)
    return [Suspicion(UNEVEN_COVERAGE.name, features, size, p_value, sentence, table, claim="observation")]


def clearest(tests: list[Suspicion]) -> list[Suspicion]:
    """Only one, corrected for the search: the others mostly show the same uneven noise."""
    if not tests:
        return []
    worst = min(tests, key=lambda each: (each.p_value, -each.size.value))
    return [replace(worst, p_value=min(1.0, (worst.p_value or 0) * len(tests)))]
