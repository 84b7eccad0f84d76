"""A map of the rows, coloured by prediction and by error."""

from dataclasses import replace

from pydantic import Field

from secondline.charts import Chart, explanations
from secondline.checks.step import Check, Context
from secondline.core.arrays import draw_rows
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.explain.projection import Method, prediction_map


class MapSettings(Settings):
    method: Method = "pca"
    """How rows are put on a plane: `pca`, `tsne` or `autoencoder`."""
    rows: int = Field(600, ge=30, le=5000)
    """How many random test rows are drawn."""


def measure(context: Context[MapSettings]) -> Result:
    case, settings = context.case, context.settings
    schema, rows = (
        case.model.schema.without(case.private),
        draw_rows(len(case.test), settings.rows, context.rng()),
    )
    sample, means = case.test.take(rows), case.predictions["test"][rows]
    y = sample.y if sample.has_outcomes else None
    table = prediction_map(schema, sample.matrix(schema), case.task, means, y, settings.method, context.seed())
    result = Result(tables={settings.method: table}, rows=len(rows))
    if len(rows) < len(case.test):
        result.notes.append(f"The map shows a random {len(rows):,} of the {len(case.test):,} test rows.")
    return result


def draw(result: Result) -> list[Chart]:
    ((method, table),) = result.tables.items()
    colours = [name for name in ("prediction", "error") if name in table]
    return [replace(explanations.prediction_map(table, colour, method), table=method) for colour in colours]


CHECK = Check(
    name="explanation.map",
    title="Map of the rows",
    about=(
        "Do high predictions, or large errors, gather in one part of the data? Two dimensions lose much, so a patch "
        "is a lead, not a finding. On a t-SNE map, the distances between clusters mean nothing."
    ),
    measure=measure,
    draw=draw,
    settings=MapSettings,
    order=80,
)
