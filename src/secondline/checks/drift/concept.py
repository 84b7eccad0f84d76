"""Tell a change in the outcomes from a change in the population, and split a change in loss between them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks.drift._kinds import CONCEPT_DRIFT
from secondline.checks.drift._pairs import Pair, outcome_pairs, shown_inputs, two_samples
from secondline.checks.shared.rows import View, too_few, views_of
from secondline.checks.shared.stand_in import STAND_IN
from secondline.checks.step import Check, Context, Part
from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.stats.bias.change import Change, Overlap
from secondline.stats.bias.learner import Learner
from secondline.stats.design import Statistic
from secondline.stats.within import mean_within

LEAST_OVERLAP = 0.1
LEAST_NOISE = 0.1
"""A smaller rise in loss between like rows could come from matching them imperfectly."""
MOST_CLASSES, MOST_NAMED = 4, 4
MODEL_NAME, STAND_IN_NAME = "The model", "A quick model fitted here"
_BLANK_LINE: dict[str, object] = {
    "sample": "",
    "baseline": "",
    "rows": 0,
    "overlap_share": math.nan,
    "measured_with": "",
    "loss_before": math.nan,
    "loss_after": math.nan,
    "changed_effects": "",
    "p_value": math.nan,
}


@dataclass
class _Comparison:
    line: dict[str, object]
    parts: dict[str, Estimate]
    suspicions: list[Suspicion]
    notes: list[str]
    inconclusive: str = ""


class ConceptSettings(Settings):
    rows: int = Field(40_000, ge=100)
    """The most rows of each sample. From train to test, the rows of the stand-in model are used instead."""


def _comparable(case: Case) -> None:
    if not outcome_pairs(case):
        raise NotApplicable("Concept drift needs outcomes in a hold-out sample and in its baseline.")


def _compare(context: Context[ConceptSettings], names: Part) -> _Comparison:
    case, task, (old, new) = context.case, context.case.task, names
    stand_in = context.optional(STAND_IN) if names == ("train", "test") else None
    pair = Pair.of(context, names, stand_in.selections if stand_in else None)
    found = _Comparison({"sample": new, "baseline": old, "rows": len(pair.y)}, {}, [], pair.notes)
    halves = pair.halves(context.rng(*names))
    reasons = [too_few(task, each.y, each.design) for each in (pair.old, pair.new)]
    if reason := next(filter(None, reasons), ""):
        found.inconclusive = f"{old} or {new} has {reason}: too few to tell."
        return found
    schema, predictions = shown_inputs(case), pair.joined(case.predictions)
    overlap = Overlap(Learner(pair.matrix(schema), schema, pair.design), pair.is_new, halves, context.rng(*names, "e"))
    found.line["overlap_share"] = min(overlap.share, 1.0)
    # The model has seen its training rows, so its predictions for them are never used.
    honest = None if old == "train" else predictions
    honest = np.concatenate(list(stand_in.predictions.values())) if stand_in else honest
    if honest is not None:
        _split(found, pair, overlap, task.loss(pair.y, honest), context.rng(*names, "loss"))
        found.line["measured_with"] = STAND_IN_NAME if stand_in else MODEL_NAME
    if overlap.share < LEAST_OVERLAP:
        found.inconclusive = f"Too few rows of {old} and {new} are alike to tell whether the outcomes have changed."
        return found
    views = [view for view in views_of(task, pair.y, predictions) if not too_few(view.task, view.y, pair.design)]
    views, more, tested = views[:MOST_CLASSES], _accounting(found, task.loss_name), []
    for view in views:
        change = overlap.change(view.problem(pair.design), old != "train", context.rng(*names, view.label))
        tested.append(_of_mean(case, pair, view, change, predictions, len(views), more))
    found.suspicions[:0] = sorted(tested, key=lambda each: (max(each.p_value or 0, 1e-4), -each.size.value))[:1]
    if found.suspicions and tested:
        lead = found.suspicions[0]
        found.line |= {"changed_effects": listed(lead.features), "p_value": lead.p_value}
        found.parts["gain"] = lead.size
        # A changed mean raises the loss too: that is one cause. A classifier has no noise apart from its mean.
        if task.classifies or ((lead.p_value or 0) < 1e-3 and lead.size.value >= CONCEPT_DRIFT.thresholds[0]):
            del found.suspicions[1:]
    return found


def _split(found: _Comparison, pair: Pair, overlap: Overlap, loss: Floats, rng: np.random.Generator) -> None:
    design = pair.design
    before, after = mean_within(design, loss, ~pair.is_new), mean_within(design, loss, pair.is_new)
    found.line |= {"loss_before": before.value, "loss_after": after.value}
    found.parts["loss_change"] = design.estimate(after - before)
    if overlap.share < LEAST_OVERLAP:
        return
    concept = overlap.rise_between_like_rows(loss, rng)
    found.parts |= {
        "covariate_part": design.estimate(after - before - concept),
        "concept_part": design.estimate(concept),
    }
    size = design.estimate(concept / after)
    p_value = design.p_above(concept - after.scaled(LEAST_NOISE))
    if p_value > 0.05:
        # With so wide a margin, chance all but never gets this far: it need not dilute the other tests.
        return
    sentence = (
        f"From {pair.old.name} to {pair.new.name}, the outcomes of like rows became harder to predict, with no "
        f"clear change in their mean. That accounts for {with_interval(size, percent)} of the loss on {pair.new.name}."
    )
    advice = "Check how the outcome is recorded, and widen any intervals. Refitting will not remove noise."
    found.suspicions.append(Suspicion(CONCEPT_DRIFT.name, (), size, p_value, sentence, "loss", advice))


def _accounting(found: _Comparison, loss_name: str) -> str:
    if found.line.get("measured_with") != MODEL_NAME:
        return ""
    total, covariate, concept = (
        number(found.parts[key].value, 2) for key in ("loss_change", "covariate_part", "concept_part")
    )
    return f" Of a change of {total} in {loss_name}, {concept} is due to the outcomes and {covariate} to the inputs."


def _of_mean(
    case: Case, pair: Pair, view: View, change: Change, predictions: Floats, views: int, more: str
) -> Suspicion:
    """The relation must have changed, and following the change must help the model on the newer rows."""
    task, rows, design = case.task, pair.is_new, pair.new.design
    difference, own = change.difference[rows], view.take(rows)
    moved = view.applied(predictions[rows], difference)
    loss = task.loss(pair.new.y, predictions[rows])
    saved = design.average(loss - task.loss(pair.new.y, moved))
    problem = own.problem(design)
    score, information = problem.slopes(problem.margin)
    # A model that was already biased this way would gain more than the change itself is worth.
    worth = float(information @ difference**2) / len(loss) / (2 if task.classifies else 1)
    gain = design.estimate(Statistic(min(saved.value, worth), saved.influence) / design.average(loss))
    p_of_harm = design.p_above(design.average(score / problem.weights * difference))
    features = change.features[:MOST_NAMED]
    if features:
        what = f"the effect{'s' * (len(features) > 1)} of {listed(features)} on {view.label or 'the outcome'} changed"
    else:
        spell = percent if task.classifies else number
        means = (spell(float(design.shares @ each)) for each in (own.y, own.mean))
        what = "{} of like rows changed: {} is observed where the model predicts {}".format(
            f"the share of {view.label}" if view.label else "the outcomes", *means
        )
    sentence = (
        f"From {pair.old.name} to {pair.new.name}, {what}. Following the change would cut {task.loss_name} on "
        f"{pair.new.name} by {with_interval(gain, percent)}.{more}"
    )
    return Suspicion(
        CONCEPT_DRIFT.name, features, gain, max(min(1.0, change.p_value * views), p_of_harm), sentence, "comparisons"
    )


def measure(context: Context[ConceptSettings]) -> Result:
    case, result, lines = context.case, Result(), []
    comparisons: dict[str, _Comparison] = {new: context.done[old, new] for old, new in outcome_pairs(case)}
    titles = {"covariate_part": "Inputs moved", "concept_part": "Outcomes changed", "loss_change": "Whole change"}
    for name, found in comparisons.items():
        result.suspicions += found.suspicions
        result.notes += [note for note in found.notes if note not in result.notes]
        result.metrics |= {metric_key(name, "concept", key): estimate for key, estimate in found.parts.items()}
        lines += [
            {"sample": name, "part": titles[k], **found.parts[k].cells("change")} for k in titles if k in found.parts
        ]
    result.tables["comparisons"] = pd.DataFrame([_BLANK_LINE | found.line for found in comparisons.values()])
    if lines:
        result.tables["loss"] = pd.DataFrame(lines)
    if any(found.line.get("measured_with") == STAND_IN_NAME for found in comparisons.values()):
        result.notes.append(
            "The model's loss on its own training rows is too good to compare with. So the change from train to test "
            "is measured with a quick model fitted here, on rows that it did not see."
        )
    if waiting := [sample.name for sample in case.holdouts if not sample.has_outcomes]:
        result.notes.append(f"Not tested, since the outcomes have not arrived: {listed(waiting)}.")
    result.inconclusive = " ".join(filter(None, (found.inconclusive for found in comparisons.values())))
    return result


def draw(result: Result) -> list[charts.Chart]:
    if "loss" not in result.tables:
        return []
    table = result.tables["loss"]
    color = "sample" if table["sample"].nunique() > 1 else None
    spec = charts.intervals(
        table, label="part", value="change", title="Change in loss from the baseline", color=color, rule=0
    )
    return [charts.Chart("What changed the loss", spec, "loss", "The two parts add up to the whole change.")]


CHECK = Check(
    name="drift.concept",
    title="Concept drift",
    about=(
        "Do like rows have other outcomes than before? Only where both samples have rows can that be told from a "
        "change in the inputs, so loss beyond the old range counts as due to the inputs. A shift in something that "
        "the model does not see looks like concept drift."
    ),
    measure=measure,
    draw=draw,
    settings=ConceptSettings,
    requires=[two_samples, _comparable],
    wants=[STAND_IN],
    parts=lambda context: outcome_pairs(context.case),
    work=_compare,
    kinds=[CONCEPT_DRIFT],
    order=30,
)
