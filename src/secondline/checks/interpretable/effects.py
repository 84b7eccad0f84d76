"""The challengers' main effects and pairs, beside the model's own where it has them."""

from typing import TYPE_CHECKING

from pydantic import Field

from secondline import charts
from secondline.checks.shared.challengers import CHALLENGERS
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.data.sample import Sample

if TYPE_CHECKING:
    from secondline.case.case import Case
    from secondline.models.interpretable.anova import FunctionalAnova

MOST_LINES = 60


class Effects(Settings):
    label: str | None = None
    """With three or more classes, the one whose effects are shown. By default the first."""
    most_rows: int = Field(100_000, ge=100)
    """Above this many training rows, the effects are purified and ranked on a random sample."""


def _validate(case: "Case", settings: Effects) -> None:
    if settings.label is not None and (case.task.name != "multiclass" or settings.label not in case.task.classes):
        hint = nearest(settings.label, case.task.classes)
        raise BadInput(f"checks: interpretable.effects: '{settings.label}' is not one of three or more classes.{hint}")


def measure(context: Context[Effects]) -> Result:
    from secondline.models.interpretable.pictures import side_by_side

    case = context.case
    everything = case.samples.get("train", case.test)
    rows = everything.at_most(context.settings.most_rows, context.rng("rows"))
    result = Result(rows=len(rows))
    position = case.task.classes.index(context.settings.label) if context.settings.label else 0
    views = _views(context, rows, position)
    if not views:
        raise NotApplicable("Neither the model nor any challenger is a sum of main effects and pairs.")
    scale = next(iter(views.values()))[1].scale
    if "model" in views and views["model"][1].scale != scale:
        result.notes.append(f"The model is a sum on another scale ({views.pop('model')[1].scale}), so it is not shown.")
    for name, (_, view) in views.items():
        importance = view.effect_importance()
        result.metrics[metric_key("effects", name, "main_effects")] = float((importance["order"] == 1).sum())
        result.metrics[metric_key("effects", name, "pairs")] = float((importance["order"] == 2).sum())
        result.metrics[metric_key("effects", name, "pair_share")] = float(
            importance["share"][importance["order"] == 2].sum()
        )
    result.tables = side_by_side(dict(views.values()), hidden=case.private, lines=MOST_LINES)
    sample = f"a random {len(rows):,} of the " if len(rows) < len(everything) else "the "
    result.notes.append(f"Effects are purified on {sample}{counted(len(everything), 'row')} of the {rows.name} data.")
    if len(rows) < len(everything):
        result.notes.append("The column `se` of each importance is its standard error from sampling rows.")
    if case.task.name == "multiclass":
        result.notes.append(f"They are those of the class {case.task.classes[position]} against the rest.")
    return result


def _views(context: Context[Effects], rows: Sample, position: int) -> dict[str, tuple[str, "FunctionalAnova"]]:
    """By name, a title and a view."""
    from secondline.explain.anova import anova_of, anova_of_estimator

    views = {}
    for name, challenger in context.need(CHALLENGERS).items():
        if hasattr(challenger.model.source, "anova"):
            X = rows.matrix(challenger.model.schema)
            views[name] = challenger.title, anova_of_estimator(challenger.model, X, rows.weights, position)
    try:
        predictor = context.need(PREDICTOR).per_class()[position]
        return views | {"model": ("Model", anova_of(predictor, rows.matrix(predictor.schema), rows.weights))}
    except NotApplicable:
        return views


def draw(result: Result) -> list[charts.Chart]:
    from secondline.models.interpretable.pictures import draw as draw_tables

    return draw_tables(result.tables)


CHECK = Check(
    name="interpretable.effects",
    title="What the challengers learned",
    about=(
        "Each model here is exactly the sum of these curves and heat maps, and of smaller ones. A pair holds only "
        "what its two main effects cannot. Correlated features can trade their effects, so two equally good "
        "models may draw different curves for them."
    ),
    measure=measure,
    draw=draw,
    settings=Effects,
    validate=_validate,
    needs=[CHALLENGERS],
    wants=[PREDICTOR],
    order=30,
)
