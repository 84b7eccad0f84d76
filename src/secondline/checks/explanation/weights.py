"""The weights of a linear model."""

from pydantic import Field

from secondline.charts import Chart, explanations
from secondline.checks import requirements
from secondline.checks.explanation.subject import NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.explain.linear import linear_weights, require_linear

MOST_TERMS = 300


class WeightSettings(Settings):
    rows: int = Field(150_000, ge=1000)
    """The most training rows from which spreads and standard errors are estimated."""


def measure(context: Context[WeightSettings]) -> Result:
    study, case = Study(context), context.case
    sample = case.train if case.has_train else case.test
    fitted, most = case.has_train and sample.has_outcomes, context.settings.rows
    found = {each: linear_weights(each, sample, study.rng, most_rows=most, fitted=fitted) for each in study.outputs}
    every = study.table(lambda each: found[each].table)
    # A term's name can hold a level of its column, and one of unknown origin may be a private column's.
    hidden = every["feature"].isin(case.private)
    if case.private & set(study.schema.names):
        hidden |= (every["feature"] == "") & every["normalised"].notna()
    table = every[~hidden].sort_values("normalised", key=abs, ascending=False, na_position="first", kind="stable")
    result = Result(tables={"weights": table.head(MOST_TERMS).reset_index(drop=True)}, rows=len(sample))
    result.notes.append(found[study.outputs[0]].note)
    if left_out := len(every) - len(result.tables["weights"]):
        result.notes.append(
            f"{left_out:,} terms are left out: the smallest, and any of an identifier or ignored column."
        )
    return result


def draw(result: Result) -> list[Chart]:
    return explanations.by_output(result.tables["weights"], "weights", explanations.linear_weights)


CHECK = Check(
    name="explanation.weights",
    title="Linear weights",
    about=(
        "What does one unit of each term add to the score? Raw weights depend on the units, so compare the "
        "normalised ones, which are for one standard deviation. Between correlated terms, weights trade off and "
        "their signs can mislead."
    ),
    measure=measure,
    draw=draw,
    settings=WeightSettings,
    requires=[requirements.new_predictions, lambda case: require_linear(case.model)],
    needs=NEEDS,
    order=30,
)
