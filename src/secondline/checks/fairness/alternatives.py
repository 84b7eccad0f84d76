"""Whether a benchmark, or the model without an input, is about as accurate and less disparate."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.fairness import drivers
from secondline.checks.fairness.groups import GROUPS, SMALLEST_REFERENCE, Groups, has_a_better_side
from secondline.checks.fairness.partition import FOUR_FIFTHS, Partition
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.refit import REFIT, refit_or_skip
from secondline.checks.step import Check, Context, Part
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number, with_interval
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.reasons.typical import typical_row
from secondline.stats.binning import quantiles
from secondline.stats.design import Design, Statistic
from secondline.stats.metrics import METRICS, headline_metric, measure_all
from secondline.stats.within import mean_within

OWN = "The model"
WORTH_NARROWING = 0.95

ALTERNATIVE = Kind(
    "less_disparate_alternative",
    size="rise in the lowest adverse impact ratio under an alternative that is about as accurate",
    thresholds=(0.02, 0.05, 0.10),
    advice="Ask the developer to adopt the alternative, or to record why the model is needed as it is.",
)


class AlternativeSettings(Settings):
    without: tuple[str, ...] | None = None
    """Inputs to leave out, one at a time. By default, the leading drivers of the gaps."""
    most_drivers: int = Field(3, ge=0)
    """How many leading drivers to leave out. Each costs a refit."""
    tolerance: float = Field(0.01, ge=0)
    """How much AUC, R² or deviance explained an alternative may lose and still be about as accurate."""
    most_rows: int = Field(500_000, ge=100)
    """A refit without an input takes this many random training rows at most."""


@dataclass(frozen=True)
class Alternative:
    title: str
    predictions: Floats
    note: str = ""


def parts(context: Context[AlternativeSettings]) -> list[Part]:
    if context.case.model.cannot_predict:
        return []
    if context.settings.without is not None:
        return [(name,) for name in context.settings.without]
    driven = context.optional(drivers.CHECK)
    gaps = [p for p in context.need(GROUPS).singles if p.worst and p.worst.ratio.value < WORTH_NARROWING]
    leading = [
        (share * (1 - partition.worst.ratio.value), name)
        for partition in gaps
        if driven and partition.worst and partition.worst.p_value < 0.05
        for name, share in drivers.shares_of_gap(driven, partition.name).items()
        if share >= 0.1
    ]
    names = dict.fromkeys(name for _, name in sorted(leading, reverse=True))
    return [(name,) for name in names][: context.settings.most_drivers]


def work(context: Context[AlternativeSettings], part: Part) -> Alternative:
    """The input is held constant, so that the model keeps the columns that it expects."""
    case, (name,) = context.case, part
    basis = case.samples.get("train", case.test).at_most(context.settings.most_rows, context.rng("rows"))
    position = case.schema.index(name)
    constant = typical_row(case.schema.select([name]), basis.values[:, [position]], basis.weights)[0]

    def flattened(sample: Sample) -> Sample:
        values = sample.values.copy(order="F")
        values[:, position] = constant
        return replace(sample, values=values)

    def scored(model: Model) -> Floats:
        return np.concatenate([model.score(flattened(block)) for block in case.test.blocks()])

    if context.has(REFIT):
        try:
            refitted = refit_or_skip(case.model, flattened(basis))
            note = (
                f"Refits took a random {len(basis):,} of the {len(case.train):,} training rows, which may cost "
                "them accuracy. All are compared on every test row."
            )
            return Alternative(f"Refitted without {name}", scored(refitted), note * (len(basis) < len(case.train)))
        except NotApplicable:
            pass  # Some estimators refuse a constant column.
    return Alternative(f"With {name} held constant", scored(case.model))


def measure(context: Context[AlternativeSettings]) -> Result:
    case, groups = context.case, context.need(GROUPS)
    benchmarks = (context.optional(BENCHMARKS) or {}).values()
    alternatives = [Alternative(each.title, each.predictions["test"], each.note) for each in benchmarks]
    alternatives += context.done.values()
    compared = [each for each in groups.singles if each.worst]
    if not (alternatives and compared and groups.accepted.any()):
        raise NotApplicable("There is no benchmark to compare, and no gap between groups was traced to an input.")
    design, key = case.test.design, headline_metric(case.task)
    result, lines = Result(rows=len(case.test), notes=list(groups.notes)), []
    own_accuracy = measure_all(case.task, case.test.y, case.predictions["test"], design)[key]
    own_ratios = {each: _lowest_ratio(each, groups.accepted.astype(float), design) for each in compared}
    for alternative in [Alternative(OWN, case.predictions["test"]), *alternatives]:
        accuracy = measure_all(case.task, case.test.y, alternative.predictions, design)[key]
        cost, accepted = design.estimate(own_accuracy - accuracy), _accepting_as_many(case, groups, alternative)
        close = cost.value <= context.settings.tolerance
        for partition, own in own_ratios.items():
            ratio = _lowest_ratio(partition, accepted, design)
            gain = design.estimate(ratio - own)
            lines.append(
                {"attribute": partition.name, "model": alternative.title, "metric": METRICS[key].title}
                | {"accuracy": accuracy.value, "as_accurate": close, "ratio": ratio.value, **gain.cells("ratio_gain")}
            )
            if close and alternative.title != OWN and own.value < WORTH_NARROWING:
                sentence = (
                    f"An alternative ({alternative.title}) lifts the lowest ratio for {partition.name} from "
                    f"{number(own.value, 2)} to {number(ratio.value, 2)} while accepting as many; its "
                    f"{METRICS[key].title} differs by {with_interval(cost.scaled(-1), lambda v: number(v, 2))}."
                )
                about, p_value = partition.attributes, design.p_above(ratio - own)
                result.suspicions.append(
                    Suspicion(ALTERNATIVE.name, about, gain, p_value, sentence, "alternatives", claim="observation")
                )
    result.tables["alternatives"] = pd.DataFrame(lines).sort_values("attribute", kind="stable", ignore_index=True)
    result.notes += dict.fromkeys(each.note for each in alternatives if each.note)
    result.notes.append("Every alternative accepts the same share of rows as the model.")
    if any(each.title.endswith("held constant") for each in alternatives):
        result.notes.append("The model could not be refitted, so no other input makes up for the one held constant.")
    return result


def _accepting_as_many(case: Case, groups: Groups, alternative: Alternative) -> Floats:
    """Each row's chance of acceptance: rows that tie at the cut share the places that are left."""
    design, risk = case.test.design, case.decision.against * alternative.predictions
    share = float(design.shares @ groups.accepted)
    cut = quantiles(risk, np.array([share]), design.weights)[0]
    below, tied = risk < cut, risk == cut
    return below + tied * np.clip((share - design.shares @ below) / (design.shares @ tied), 0, 1)


def _lowest_ratio(partition: Partition, accepted: Floats, design: Design) -> Statistic:
    """The lowest rate over the highest, since an alternative may only move the burden, or reverse it."""

    known = [partition.reference, *(group for group in partition.others if group.known)]
    ranked = sorted(known, key=lambda group: group.design.shares @ accepted[group.rows])
    least = SMALLEST_REFERENCE * design.weights.sum()
    best = [g for g in ranked if g is partition.reference or g.design.weights.sum() >= least][-1]
    return mean_within(design, accepted, partition.members(ranked[0])) / mean_within(
        design, accepted, partition.members(best)
    )


def _are_inputs(case: Case, settings: AlternativeSettings) -> None:
    for name in settings.without or ():
        if name not in case.model.schema:
            hint = nearest(name, case.model.schema.names)
            raise BadInput(f"checks: fairness.alternatives: without: the model has no input '{name}'.{hint}")


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["alternatives"]
    axes = {"x": "accuracy", "y": "ratio", "x_title": table["metric"].iloc[0], "y_title": "Lowest impact ratio"}
    spec = charts.panels(
        table.drop(columns=["low", "high"]),
        by="attribute",
        draw=lambda part: charts.scatter(part, **axes, color="model", rule=FOUR_FIFTHS),
        columns=2,
    )
    return [charts.Chart("Accuracy against adverse impact", spec, "alternatives", "Up and to the right is better.")]


CHECK = Check(
    name="fairness.alternatives",
    title="Less disparate alternatives",
    about=(
        "Could another model accept as many, rank as well and leave a smaller gap? Only the benchmarks and the model "
        "less one input are tried, so finding none proves little. The inputs to drop were chosen on these same rows."
    ),
    measure=measure,
    draw=draw,
    parts=parts,
    work=work,
    settings=AlternativeSettings,
    validate=_are_inputs,
    requires=[has_a_better_side, requirements.outcomes],
    needs=[GROUPS],
    wants=[BENCHMARKS, drivers.CHECK, REFIT],
    kinds=[ALTERNATIVE],
    order=70,
)
