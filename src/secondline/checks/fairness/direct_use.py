"""Whether a protected attribute, all else equal, changes the decision."""

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.checks import requirements
from secondline.checks.fairness.groups import GROUPS, has_a_better_side
from secondline.checks.step import Check, Context
from secondline.core.arrays import draw_by_weight, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import percent, with_interval
from secondline.stats.proportions import Proportion

PROTECTED_INPUT = Kind(
    "protected_input",
    size="share of decisions outside the reference group that change when only the attribute does",
    thresholds=(0.001, 0.02, 0.10),
    advice="Refit without the attribute, unless compliance confirms that this use of it is allowed.",
)


class UseSettings(Settings):
    most_rows: int = Field(20_000, ge=100)
    """The attribute is changed in this many random rows at most."""


def measure(context: Context[UseSettings]) -> Result:
    case, groups, most = context.case, context.need(GROUPS), context.settings.most_rows
    inputs = [each for each in groups.singles if each.name in case.model.schema and len(each.groups) > 1]
    if not inputs:
        raise NotApplicable("No protected attribute with two groups is an input of the model.")
    result, lines = Result(rows=len(case.test), notes=list(groups.notes)), []
    for partition in inputs:
        name, reference, rng = partition.name, partition.reference, context.rng(partition.name)
        rows = np.flatnonzero(~partition.members(reference))
        rows = draw_rows(rows, most, rng)
        design, before = case.test.design.take(rows), case.predictions["test"][rows]
        X = case.test.matrix(case.model.schema, rows)
        donors = reference.rows[draw_by_weight(reference.design.shares, len(rows), rng)]
        X[:, case.model.schema.index(name)] = case.test.column(name)[donors]
        after = case.model.predict(X)
        moved = ~np.isclose(after, before, rtol=1e-6, atol=1e-9)
        flipped = moved & (groups.decision.declines(after) != groups.decision.declines(before))
        changed = result.metrics[partition.key("decisions_changed")] = Proportion.of(flipped, design).estimate
        lines.append(
            {"attribute": name, "set_to": reference.label, "rows": len(rows)}
            | {"share_of_scores_moved": float(design.shares @ moved), **changed.cells("share_decided_otherwise")}
        )
        sentence = (
            f"The model uses {name}: with {name} {reference.label} and nothing else changed, "
            f"{with_interval(changed, percent)} of the other rows would be decided otherwise."
        )
        claim = groups.claim_on(partition)
        result.suspicions.append(Suspicion(PROTECTED_INPUT.name, (name,), changed, None, sentence, "use", claim=claim))
    result.tables["use"] = pd.DataFrame(lines)
    if any(line["rows"] == most for line in lines):
        result.notes.append(f"Each line rests on at most {most:,} random rows, and its interval allows for that.")
    return result


CHECK = Check(
    name="fairness.direct_use",
    title="Protected attributes as inputs",
    about=(
        "Would the same applicant in the reference group get another decision? The use is alleged where the "
        "attribute also shows a disparity, and otherwise observed: whether it is lawful is not a statistical question."
    ),
    measure=measure,
    settings=UseSettings,
    requires=[has_a_better_side, requirements.new_predictions],
    needs=[GROUPS],
    kinds=[PROTECTED_INPUT],
    order=40,
)
