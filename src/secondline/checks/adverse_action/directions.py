"""Whether a reason ever blames an applicant for a value that is declared to be in their favour."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from secondline.case.case import Case
from secondline.checks.adverse_action.declined import DECLINED, Declined
from secondline.checks.consistency.monotone import any_declared, testable
from secondline.checks.consistency.reversals import ranks
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Mask
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, percent, with_interval
from secondline.reasons.typical import typical_row

ROUNDING = 1e-6

CONTRADICTORY_REASON = Kind(
    "contradictory_reason",
    size="share of declined rows with a reason that contradicts a declared direction",
    thresholds=(0.005, 0.03, 0.10),
    advice="Constrain the model to the declared direction: these applicants would be told to get worse.",
)


def measure(context: Context[Settings]) -> Result:
    case, declined = context.case, context.need(DECLINED)
    reasons, schema, result = declined.reasons, case.model.schema, declined.result()
    declared, reference = set(testable(case, case.monotone)[0]), reasons.reference
    others = reference.rows if reference.weights is None else typical_row(schema, reference.rows, reference.weights)
    others = np.broadcast_to(others, reasons.X.shape)
    lines, partial = [], []
    for player, (name, columns) in enumerate(reasons.players.items()):
        members = tuple(schema[j].name for j in columns)
        if not declared.issuperset(members):
            partial += [name] * bool(declared.intersection(members))
            continue
        cited = reasons.cited[:, player]
        contrary = cited & _no_worse(case, reasons.X, others, columns)
        if contrary.any() and (reference.population or not reasons.attribution.exact):
            contrary[contrary] = _would_gain(case, declined, contrary, others, columns)
        share = result.metrics[metric_key("contradicted", name)] = declined.share(contrary)
        lines.append({"feature": name, "cited": cited.sum(), "contrary": contrary.sum(), **share.cells("share")})
        if contrary.any():
            row = int(np.argmax(contrary * reasons.against[:, player]))
            values = (
                f"{schema[j].spell(reasons.X[row, j])} against {schema[j].spell(others[row, j])}" for j in columns
            )
            position = row if declined.sample.positions is None else declined.sample.positions[row]
            sentence = (
                f"{name} is cited against {with_interval(share, percent)} of declined rows although by the declared "
                f"direction they are better off than the reference: test row {position} has {listed(values)}."
            )
            result.suspicions.append(Suspicion(CONTRADICTORY_REASON.name, members, share, None, sentence, "contrary"))
    if partial:
        result.notes.append(f"Not tested, since only some members have a direction: {listed(partial)}.")
    if not lines:
        raise NotApplicable("No reason rests only on features with a declared direction.")
    result.tables["contrary"] = pd.DataFrame(lines).sort_values("share", ascending=False, kind="stable")
    return result


def _no_worse(case: Case, X: Floats, others: Floats, columns: Sequence[int]) -> Mask:
    """Rows that are better than their reference in one of these columns, and worse in none."""
    leads = []
    for j in columns:
        column = case.model.schema[j]
        harm = case.decision.against * (1 if case.monotone[column.name] == "increasing" else -1)
        same = (X[:, j] == others[:, j]) | (np.isnan(X[:, j]) & np.isnan(others[:, j]))
        leads.append(np.where(same, 0, harm * (ranks(column, others[:, j]) - ranks(column, X[:, j]))))
    return np.all(np.array(leads) >= 0, axis=0) & np.any(np.array(leads) > 0, axis=0)


def _would_gain(case: Case, declined: Declined, rows: Mask, others: Floats, columns: Sequence[int]) -> Mask:
    """Whether the worse values would really score better.

    A monotone model may rightly cite a value that beats a population's median but not its mean effect.
    """
    worse = declined.reasons.X[rows]
    worse[:, columns] = others[rows][:, columns]
    scores = declined.scores[rows]
    return case.decision.against * (scores - case.model.predict(worse)) > ROUNDING * np.abs(scores)


CHECK = Check(
    name="adverse_action.directions",
    title="Reasons against declared directions",
    about=(
        "Is anyone told that, say, late payments count against them when they have fewer than the reference? A model "
        "that keeps its declared directions never does this. Against a population, the median stands for the reference."
    ),
    measure=measure,
    requires=[any_declared],
    needs=[DECLINED],
    kinds=[CONTRADICTORY_REASON],
    order=40,
)
