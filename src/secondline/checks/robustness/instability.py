"""Where the unstable rows lie, and whether their sensitivity is real or fitted noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.robustness.changes import by_repeat, perturbed_blocks
from secondline.checks.robustness.features import leading_positions
from secondline.checks.robustness.fitted_noise import LEVEL, Errors, Wobble
from secondline.checks.robustness.sweep import MODEL, SETUP, SWEEP, Budget
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import counted, listed, number, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.peaks import Peak, peaks

INSTABILITY = Kind(
    "instability",
    size="share of the squared error that smoothing the predictions removes",
    thresholds=(0.02, 0.05, 0.15),
    advice="Regularise: fewer or shallower trees, larger leaves, a stronger penalty, or an average of several fits.",
)
SENSITIVE_REGION = Kind(
    "sensitive_region",
    size="rPPV in a region, as a multiple of that elsewhere",
    thresholds=(2.0, 4.0, 8.0),
    advice="See that these inputs are measured precisely, and that such steep changes make sense to the business.",
    explained_by=("instability",),
)
ALL = "(all numbers)"
MOST_FEATURES, REPEATS_TOGETHER, REPEATS_ALONE = 10, 16, 8
FEWEST_UNITS = 200
WORTH_NAMING = 0.25
"""The share of an input's effect that must be noise."""


class InstabilitySettings(Settings):
    budget: Budget = 0.1
    """For the test of fitted noise, which needs moves large enough to show in the outcomes."""
    rows: int = Field(10_000, ge=100)
    """The most test rows in the test of fitted noise."""


@dataclass(frozen=True)
class Probe:
    sample: Sample
    errors: Errors
    wobbles: dict[str, Wobble]
    """By the input that moved. The first is the widest: all numbers together, where there are any."""


def measure(context: Context[InstabilitySettings]) -> Result:
    case, setup = context.case, context.need(SETUP)
    rppv = context.need(SWEEP)[setup.settings.budget][MODEL]["rppv"].to_numpy()
    searched = setup.sample.design.folds(2, context.rng("halves")) == 0
    found = peaks(case.features, setup.sample.matrix(case.features), rppv, setup.sample.design, searched)
    result, probe = Result(rows=len(setup.X)), None
    if case.test.has_outcomes:
        probe = _probe(context)
        _test_for_noise(context, probe, found, result)
    else:
        result.inconclusive = "Without outcomes, real sensitivity cannot be told from fitted noise."
    if len(setup.X) < len(case.test):
        result.notes.append(f"Regions come from a random {len(setup.X):,} test rows. Intervals allow for that.")
    if found:
        lines = [peak.cells("mean_rppv") | _region_verdict(peak, probe) for peak in found]
        result.tables["regions"] = pd.DataFrame(lines)
        result.suspicions.append(_sensitive(found[0], lines[0].get("reading", "")))
    return result


def _probe(context: Context[InstabilitySettings]) -> Probe:
    case, predictor, budget = context.case, context.need(PREDICTOR), context.settings.budget
    sample = case.test.at_most(context.settings.rows, context.rng("rows"))
    X, setup = sample.matrix(case.model.schema), context.need(SETUP)
    original, wobbles = predictor.predict(X), {}
    numbers, perturber = setup.perturber(case, levels="fixed"), setup.perturber(case)
    if numbers.scales:
        blocks = perturbed_blocks(numbers, X, budget, REPEATS_TOGETHER, context.rng("together"))
        wobbles[ALL] = Wobble.joined(
            [Wobble.of(by_repeat(predictor.predict(Z), REPEATS_TOGETHER), original[rows]) for rows, Z in blocks]
        )
    held = predictor.hold(X)
    for j in leading_positions(context, perturber, 2 * MOST_FEATURES):
        name = case.model.schema[j].name
        values = perturber.draw_column(j, X[:, j], budget, context.rng("alone", name), REPEATS_ALONE)
        if len(wobbles) <= MOST_FEATURES and (np.nan_to_num(values) != np.nan_to_num(X[:, j])).mean() > 0.005:
            wobbles[name] = Wobble.of(held.predict([j], values[..., None]), original)
    residuals = case.task.residual(sample.y, original).reshape(len(X), -1)
    probabilities = original.reshape(len(X), -1) if case.task.classifies else None
    return Probe(sample, Errors(residuals, sample.design, probabilities), wobbles)


def _test_for_noise(context: Context[InstabilitySettings], probe: Probe, found: list[Peak], result: Result) -> None:
    verdicts = {name: probe.errors.verdict(wobble) for name, wobble in probe.wobbles.items()}
    verdicts = {name: each for name, each in verdicts.items() if np.isfinite(each.noise_share.value)}
    if not verdicts:
        result.notes.append("Perturbing the inputs does not move the predictions.")
        return
    result.tables["fitted_noise"] = pd.DataFrame(
        {"moved": name, "rows": len(probe.sample), **each.noise_share.cells("noise_share")}
        | {"reading": each.reading(len(verdicts))}
        for name, each in verdicts.items()
    )
    gain = probe.errors.gain_from_smoothing([probe.wobbles[name] for name in verdicts], context.rng("folds"))
    result.metrics |= {"smoothing_gain": gain, "noise_share": next(iter(verdicts.values())).noise_share}
    result.notes.append(
        f"The test for fitted noise perturbs {len(probe.sample):,} of {counted(len(context.case.test), 'test row')} at "
        f"a budget of {context.settings.budget:g}."
    )
    if probe.sample.design.effective_size < FEWEST_UNITS:
        result.inconclusive = f"Fitted noise can hardly show in fewer than {FEWEST_UNITS} independent rows."
    noisy = {
        name: each.noise_share.value * probe.wobbles[name].square.mean()
        for name, each in verdicts.items()
        if name != ALL and each.p_value * len(verdicts) < LEVEL and each.noise_share.value >= WORTH_NAMING
    }
    features = tuple(
        name for name in sorted(noisy, key=noisy.__getitem__)[::-1][:3] if noisy[name] >= max(noisy.values()) / 3
    )
    along = f", most of all along {listed(features)}" if features else ""
    sentence = (
        f"The predictions follow noise{along}: smoothing them would cut hold-out "
        f"{'Brier score' if context.case.task.classifies else 'MSE'} by {with_interval(gain, percent)}."
    )
    if found and found[0].p_value < LEVEL and found[0].ratio.value >= 1.5:
        sentence += f" They are least steady where {found[0].region.rule} ({percent(found[0].share)} of rows)."
    p_value = min(1.0, len(verdicts) * min(each.p_value for each in verdicts.values()))
    result.suspicions.append(Suspicion(INSTABILITY.name, features, gain, p_value, sentence, "fitted_noise"))


def _region_verdict(peak: Peak, probe: Probe | None) -> dict[str, Any]:
    if probe is None or not probe.wobbles:
        return {}
    inside = peak.region.recoded(probe.sample.schema).mask(probe.sample.values)
    if not inside.any():
        return {}
    # By whatever moves these rows most.
    verdict = probe.errors.verdict(max(probe.wobbles.values(), key=lambda each: each.square[inside].sum()), inside)
    return {"noise_share": verdict.noise_share.value, "reading": verdict.reading()}


def _sensitive(peak: Peak, reading: object) -> Suspicion:
    endings = {
        "real sensitivity": " The outcomes bear this out: it is real sensitivity.",
        "partly fitted noise": " The outcomes bear out most of this, and the rest is fitted noise.",
        "mostly fitted noise": " The outcomes do not bear this out: it is mostly fitted noise.",
        "too small to tell": " There is no sign that this is fitted noise.",
    }
    sentence = (
        f"Small changes to the inputs move the predictions most where {peak.region.rule}: {percent(peak.share)} of "
        f"rows, {with_interval(peak.ratio, lambda times: number(times, 2))} times as far as elsewhere."
    ) + endings.get(str(reading), "")
    features = peak.region.features
    return Suspicion(
        SENSITIVE_REGION.name, features, peak.ratio, peak.p_value, sentence, "regions", claim="observation"
    )


def draw(result: Result) -> list[charts.Chart]:
    drawn = []
    if "fitted_noise" in result.tables:
        table = result.tables["fitted_noise"]
        telling = table[(table["high"] - table["low"] < 4) | (table.index == table.index[0])]
        title = "Share of the changes that is fitted noise"
        spec = charts.intervals(telling, label="moved", value="noise_share", title=title, rule=0, percent=True)
        note = "Zero is real sensitivity, and 100% pure noise. Inputs that move too little to tell are left out."
        drawn.append(charts.Chart("Real sensitivity or fitted noise", spec, "fitted_noise", note))
    if "regions" in result.tables:
        spec = charts.bars(result.tables["regions"], label="region", value="mean_rppv", title="Mean rPPV")
        drawn.append(charts.Chart("The least steady regions", spec, "regions"))
    return drawn


CHECK = Check(
    name="robustness.instability",
    title="Unstable rows",
    about=(
        "Which rows are least steady, and should they be? Where the outcome really is steep, the prediction at a "
        "row beats those just beside it. Where the model has fitted noise, their average does better. The steps "
        "by which trees follow a smooth slope count as noise too."
    ),
    measure=measure,
    draw=draw,
    settings=InstabilitySettings,
    needs=[SETUP, SWEEP, PREDICTOR],
    wants=[GEOMETRY],
    kinds=[INSTABILITY, SENSITIVE_REGION],
    order=30,
)
