"""The gap between training and test loss, overall and by region, and whether it does harm."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks import requirements
from secondline.checks.residuals._diagnosis import DIAGNOSIS
from secondline.checks.residuals._gains import gain_within
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.rows import Selection, too_few, views_of
from secondline.checks.shared.stand_in import STAND_IN
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Mask
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.bias.fit import Fit
from secondline.stats.design import Design, Statistic
from secondline.stats.region_tree import grow_tree
from secondline.stats.regions import Region
from secondline.stats.within import mean_within

MEMORISED = 0.75
"""From this gap, overfitting is alleged even where no better model is at hand."""
LEAST_HARM, FEWEST_ROWS = 0.01, 30
CEILINGS = {0.10: Severity.HIGH, 0.03: Severity.MEDIUM}
"""By the share of test loss that a plainer model removes."""
SHRINKING = "shrinking its predictions"

OVERFIT = Kind(
    "overfit",
    size="share by which training loss is below test loss",
    thresholds=(0.15, 0.30, 0.50),
    advice="Regularise: stop early, or use shallower trees or larger leaves. Quote only hold-out figures.",
)


class GapSettings(Settings):
    rows: int = Field(40_000, ge=100)
    """The most training rows, and the most test rows. Where a stand-in model is fitted, its rows are used instead."""


@dataclass(frozen=True)
class _Pooled:
    """Training rows, then test rows."""

    design: Design
    tested: Mask
    loss: Floats
    rivals: dict[str, Floats]
    """Test losses of plainer models, with zeros for the training rows."""
    stand_in: Floats | None
    """The honest loss of a stand-in on every row."""
    missed: float
    """The share of test loss that correcting the named causes removes."""

    def gap(self, rows: Mask) -> Statistic:
        """Net of any rise that a model shows without having seen either set: that is drift."""
        design, before, after = self.design, rows & ~self.tested, rows & self.tested
        trained, tested = mean_within(design, self.loss, before), mean_within(design, self.loss, after)
        if (rise := self.drift(rows)) is not None:
            tested = tested - rise if tested.value - rise.value > trained.value else trained
        return (trained / tested).scaled(-1, 1)

    def drift(self, rows: Mask) -> Statistic | None:
        """The stand-in's rise in loss from training to test rows, where it is clear."""
        if self.stand_in is None:
            return None
        after, before = (mean_within(self.design, self.stand_in, rows & side) for side in (self.tested, ~self.tested))
        return after - before if self.design.p_above(after - before) < 0.01 else None

    def p_of_gap(self, rows: Mask) -> float:
        means = [mean_within(self.design, self.loss, rows & side) for side in (self.tested, ~self.tested)]
        return self.design.p_above(means[0] - means[1])

    def harm(self, rows: Mask) -> tuple[str, Estimate, float]:
        """The plainer model that is surest to do better on these test rows, its gain and the corrected p-value."""
        rows = rows & self.tested
        gains = {name: gain_within(self.design, self.loss, loss, rows) for name, loss in self.rivals.items()}
        # Another model also gains by following the effects that this one misses, which is no matter of overfitting.
        gains = {name: gain.scaled(1, 0 if name == SHRINKING else -self.missed) for name, gain in gains.items()}
        tests = {name: self.design.p_above(gain) if gain.value >= LEAST_HARM else 1.0 for name, gain in gains.items()}
        best = min(tests, key=lambda name: (max(tests[name], 1e-6), -gains[name].value))
        return best, self.design.estimate(gains[best]), min(1.0, tests[best] * len(tests))


def measure(context: Context[GapSettings]) -> Result:
    case, stand_in = context.case, context.optional(STAND_IN)
    drawn = {
        name: Selection.of(case.samples[name], context.settings.rows, context.rng(name)) for name in ("train", "test")
    }
    chosen = stand_in.selections if stand_in else drawn
    train, test = (selection.rows(case.samples[name]) for name, selection in chosen.items())
    both = train.join(test, "both")

    def losses(predictions: dict[str, Floats]) -> Floats:
        return case.task.loss(
            both.y, np.concatenate([predictions[name][each.positions] for name, each in chosen.items()])
        )

    tested, everywhere = np.arange(len(both)) >= len(train), np.ones(len(both), dtype=bool)
    honest = case.task.loss(both.y, np.concatenate(list(stand_in.predictions.values()))) if stand_in else None
    weights = np.append(train.design.shares * len(train), test.design.shares * len(test))
    pooled = _Pooled(
        Design(weights, both.design.groups), tested, losses(case.predictions), {}, honest, _missed(context)
    )
    models = {"The model": (pooled, everywhere)}
    for benchmark in (context.optional(BENCHMARKS) or {}).values():
        # On a very large table, a benchmark has no prediction for the training rows that it was not fitted to.
        loss = losses(benchmark.predictions)
        models[benchmark.title] = replace(pooled, loss=np.nan_to_num(loss)), ~np.isnan(loss)
    result = Result(rows=len(both), notes=[each.note for each in chosen.values() if each.note])
    result.tables["models"] = pd.DataFrame([{"model": name} | _line(*each) for name, each in models.items()])
    gap = result.metrics["overfitting.gap"] = pooled.design.estimate(pooled.gap(everywhere)).within(-np.inf, 1)
    if reason := too_few(case.task, test.y, test.design) or too_few(case.task, train.y, train.design):
        result.inconclusive = f"The training or the test sample has {reason}: too few to tell."
        return result
    rivals = {SHRINKING: _shrunk(context, test, case.predictions["test"][chosen["test"].positions])}
    rivals |= {"a plainer model": stand_in.averaged} if stand_in else {}
    for name, predictions in rivals.items():
        pooled.rivals[name] = np.append(np.zeros(len(train)), case.task.loss(test.y, predictions))
    for name, (other, known) in models.items():
        if other.gap(known).value < 0.8 * gap.value and other is not pooled:
            pooled.rivals[f"a benchmark with a smaller gap ({name})"] = other.loss
    overall = _suspicions(pooled, Region(), everywhere, pooled.p_of_gap(everywhere), case.task.loss_name)
    result.suspicions = overall + _by_region(context, result, pooled, both, alleged=overall[0].p_value or 0.0)
    return result


def _missed(context: Context[GapSettings]) -> float:
    found = context.optional(DIAGNOSIS)
    if found is None or not any(cause.p_value < 0.01 for _, cause in found.causes):
        return 0.0
    held = HeldOut.of(context)
    shares = held.sample.design.shares
    named = sum(float(shares @ cause.saved) for _, cause in found.causes) / float(shares @ held.loss)
    # Causes are measured one at a time, and gain somewhat more together.
    return max(0.0, min(found.removable, 1.5 * named))


def _shrunk(context: Context[GapSettings], test: Sample, predictions: Floats) -> Floats:
    """The predictions drawn towards their mean as far as other test rows say, and never pushed away from it."""
    folds = test.design.folds(5, context.rng("folds"), test.y)
    for view in views_of(context.case.task, test.y, predictions):
        problem = view.problem(test.design)
        line = (problem.margin - problem.margin.mean()) / (problem.margin.std() or 1)
        fit = Fit(problem, [line[:, None]])
        if fit.coefficients[1] < 0:
            # Without the change of level, which is no sign of overfitting.
            predictions = view.applied(predictions, fit.held_out(folds) - Fit(problem).held_out(folds))
    return predictions


def _line(pooled: _Pooled, rows: Mask) -> dict[str, float]:
    trained, tested = (
        mean_within(pooled.design, pooled.loss, rows & side).value for side in (~pooled.tested, pooled.tested)
    )
    gap = pooled.design.estimate(pooled.gap(rows)).within(-np.inf, 1)
    return {"rows": int(rows.sum()), "training_loss": trained, "test_loss": tested, **gap.cells("gap")}


def _suspicions(
    pooled: _Pooled, region: Region, rows: Mask, p_of_gap: float, loss_name: str, usual: float = 0.0
) -> list[Suspicion]:
    """A defect if a plainer model does better, or the rows are all but memorised. Else only an observation.

    A region counts as memorised only beyond the `usual` gap of the other rows: some region always has the widest.
    """
    line, (rival, harm, p_of_harm) = _line(pooled, rows), pooled.harm(rows)
    gap = Estimate(line["gap"], line["low"], line["high"])
    place, table = (f" where {region.rule}", "regions") if region.conditions else ("", "models")
    facts = (
        f"{loss_name} is {number(line['training_loss'])} on training rows and {number(line['test_loss'])} on test rows"
    )
    facts += f", a gap of {with_interval(gap, percent)}" + ("" if pooled.drift(rows) is None else " net of drift")
    if p_of_harm > 0.001 and gap.value >= usual + MEMORISED * (1 - usual) and pooled.drift(rows) is None:
        sentence = (
            f"The model all but memorises its training rows{place}: {facts}. No plainer model was seen to do better."
        )
        return [Suspicion(OVERFIT.name, region.features, gap, p_of_gap, sentence, table, ceiling=Severity.LOW)]
    sentence = (
        f"The model is overfitted{place}: {facts}. On test rows, {rival} removes {with_interval(harm, percent)} of "
        f"that loss{', beyond what the named causes explain' * (pooled.missed > 0 and rival != SHRINKING)}."
    )
    ceiling = next((severity for least, severity in CEILINGS.items() if harm.value >= least), Severity.LOW)
    defect = Suspicion(OVERFIT.name, region.features, gap, max(p_of_gap, p_of_harm), sentence, table, ceiling=ceiling)
    if p_of_harm <= 0.001 or region.conditions or gap.value < OVERFIT.thresholds[1]:
        return [defect]
    sentence = f"Training figures flatter the model: {facts}. A gap alone does no harm."
    return [
        defect,
        replace(
            defect, p_value=p_of_gap, sentence=sentence, advice="Quote only hold-out figures.", claim="observation"
        ),
    ]


def _by_region(
    context: Context[GapSettings], result: Result, pooled: _Pooled, both: Sample, alleged: float
) -> list[Suspicion]:
    """A tree of the gap, grown on half of the rows. Its worst leaf must beat the rest on the other half."""
    case, design, tested = context.case, pooled.design, pooled.tested
    schema = case.model.schema.without(case.private)
    X, grown = both.matrix(schema), design.folds(2, context.rng("halves"), tested) == 0
    # Each row's loss against its own sample's mean, signed so that a leaf's mean is its excess gap.
    share = float(design.shares @ tested)
    typical = np.where(tested, *(mean_within(design, pooled.loss, side).value for side in (tested, ~tested)))
    relative = np.minimum(pooled.loss / np.maximum(typical, 1e-300), 20)
    excess = (relative - design.shares @ relative) * np.where(tested, 1 / share, -1 / (1 - share))
    tree = grow_tree(X[grown], schema, excess[grown], design.weights[grown], depth=2, min_share=0.05, min_rows=100)
    leaves = [(leaf.region, leaf.region.mask(X) & ~grown) for leaf in sorted(tree.leaves, key=lambda leaf: -leaf.value)]
    leaves = [
        (region, rows) for region, rows in leaves if min((rows & tested).sum(), (rows & ~tested).sum()) >= FEWEST_ROWS
    ]
    if len(leaves) < 2:
        return []
    result.tables["regions"] = pd.DataFrame([{"region": region.rule} | _line(pooled, rows) for region, rows in leaves])
    region, rows = leaves[0]
    elsewhere = pooled.gap(~rows & ~grown)
    p_value = max(design.p_above(pooled.gap(rows) - elsewhere), pooled.p_of_gap(rows))
    [local] = _suspicions(pooled, region, rows, p_value, case.task.loss_name, max(elsewhere.value, 0.0))
    if alleged < 0.001 and pooled.gap(np.ones(len(X), dtype=bool)).value >= OVERFIT.thresholds[0]:
        # One cause: as an observation without features, the judge files it under the overall finding.
        return [replace(local, features=(), claim="observation")]
    return [local]


def draw(result: Result) -> list[charts.Chart]:
    drawn, title = [], "Share by which training loss is below test loss"
    for table, label in (("models", "model"), ("regions", "region")):
        if table in result.tables:
            spec = charts.intervals(result.tables[table], label=label, value="gap", title=title, rule=0, percent=True)
            note = "Measured on rows that did not choose the regions." if table == "regions" else ""
            drawn.append(charts.Chart(f"Gap between training and test loss, by {label}", spec, table, note))
    return drawn


CHECK = Check(
    name="residuals.overfitting",
    title="Overfitting",
    about=(
        "How much better is the model on its training rows, and where? Flexible models always show a gap, so it is "
        "a defect only if a plainer model does better on test rows, or the gap is extreme. Gaps are net of any rise "
        "in loss that drift explains."
    ),
    measure=measure,
    draw=draw,
    settings=GapSettings,
    requires=[requirements.outcomes, requirements.training_rows],
    wants=[STAND_IN, BENCHMARKS, SCOPE, DIAGNOSIS],
    kinds=[OVERFIT],
    order=70,
)
