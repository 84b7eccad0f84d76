"""RoMSE and RoAUC: performance if every row were moved to the worst point near it."""

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks import requirements
from secondline.checks.robustness.extremes import extremes
from secondline.checks.robustness.sweep import SETUP, Budget
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.data.sample import Sample
from secondline.stats.design import Statistic
from secondline.stats.metrics import METRICS, measure_all
from secondline.stats.task import Task

METRICS_OF = {"binary": ["auc", "log_loss", "brier"], "multiclass": ["log_loss"], "regression": ["mse"]}


class WorstCaseSettings(Settings):
    budgets: tuple[Budget, ...] = Field((0.01,), max_length=12)
    """Besides the headline budget."""
    rows: int = Field(1000, ge=10)
    """How many of the perturbed test rows are moved."""
    most_steps: int = Field(5000, ge=1)
    """Of branch and bound for one row of a tree ensemble. A row that needs more gets two bounds."""


def measure(context: Context[WorstCaseSettings]) -> Result:
    case, setup, predictor = context.case, context.need(SETUP), context.need(PREDICTOR)
    task, perturber, first = case.task, setup.perturber(case), slice(context.settings.rows)
    if not perturber.scales:
        raise NotApplicable("A worst case needs numeric inputs.")
    X, sample = setup.X[first], setup.sample.take(first)
    keys = METRICS_OF.get(task.name, ["deviance", "mse"])
    unperturbed = measure_all(task, sample.y, predictor.predict(X), sample.design)
    result, lines = Result(rows=len(X)), []
    result.notes.append("Each number moves by up to the budget times its standard deviation. Categories stay.")
    if len(X) < len(case.test):
        result.notes.append(sampling_note(len(X), len(case.test), "test"))
    budgets = sorted({setup.settings.budget, *context.settings.budgets})
    # Each budget gets a copy of the rows, so that one search serves all and the model is called less often.
    low, high = map(np.vstack, zip(*(perturber.box(X, budget) for budget in budgets), strict=True))
    copies, steps = np.tile(X, (len(budgets), 1)), context.settings.most_steps
    aims = _aims(task, np.tile(sample.y, len(budgets)))
    found = [extremes(predictor, copies, (low, high), aim, steps, context.rng()).split(len(budgets)) for aim in aims]
    for budget, *ends in zip(budgets, *found, strict=True):
        exact = np.all([end.exact for end in ends], axis=0)
        reached = _worst(task, sample, keys, [end.reached for end in ends])
        limits = _worst(task, sample, keys, [end.limit for end in ends if end.limit is not None])
        for key in keys:
            worst, limit = sample.design.estimate(reached[key]), limits[key].value if limits else np.nan
            status = "exact" if exact.all() else "between two bounds" if np.isfinite(limit) else "at least this bad"
            line = {"budget": budget, "metric": METRICS[key].title, "unperturbed": unperturbed[key].value}
            line |= {"worst_found": worst.value, "standard_error": worst.se, "no_worse_than": limit}
            lines.append(line | {"status": status, "exact_share": exact.mean()})
            if budget == setup.settings.budget:
                name = f"ro{key}" if key in ("auc", "mse") else f"worst_{key}"
                result.metrics |= {
                    name: worst.value,
                    f"{name}_limit": limit,
                    f"{name}_unperturbed": unperturbed[key].value,
                }
                result.metrics["worst_case_exact_share"] = float(exact.mean())
    result.tables["worst_case"] = pd.DataFrame(lines)
    return result


def _aims(task: Task, y: Floats) -> list[Floats]:
    """The directions in which a row's loss may grow."""
    if task.classifies:
        return [1 - 2 * y if task.name == "binary" else -task.observed(y)]
    return [np.full(len(y), sign) for sign in (-1.0, 1.0)]


def _worst(task: Task, sample: Sample, keys: list[str], ends: list[Floats]) -> dict[str, Statistic]:
    """Each metric when every row takes the end that is worse for it."""

    def measured(predictions: Floats) -> dict[str, Statistic]:
        return measure_all(task, sample.y, predictions, sample.design)

    if len(ends) < 2:
        return measured(ends[0]) if ends else {}
    found = {}
    for key in keys:
        low, high = (task.loss(sample.y, each) if key == "deviance" else np.abs(sample.y - each) for each in ends)
        found[key] = measured(np.where(low > high, *ends))[key]
    return found


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["worst_case"]
    table = table[table["metric"] == table["metric"].iloc[0]]
    cases = {"worst_found": "Worst found", "no_worse_than": "Proven limit"}
    cases = {"worst_found": "Exact worst case"} if (table["status"] == "exact").all() else cases
    start = pd.DataFrame([dict.fromkeys(cases, table["unperturbed"].iloc[0]) | {"budget": 0.0}])
    curve = pd.concat([start, table]).rename(columns=cases).melt("budget", list(cases.values()), "case", "value")
    curve = curve[curve["case"].isin(curve.loc[curve["budget"] > 0].dropna()["case"])]
    metric = table["metric"].iloc[0]
    spec = charts.lines(
        curve,
        x="budget",
        y="value",
        x_title="Budget (standard deviations)",
        y_title=metric,
        color="case",
        points=True,
        zero=metric != "AUC",
    )
    return [charts.Chart(f"Worst-case {metric} by budget", spec, "worst_case")]


CHECK = Check(
    name="robustness.worst_case",
    title="Worst case",
    about=(
        "How bad could it get if each row were moved, within the budget, to where the model errs most? For linear "
        "models and most rows of tree ensembles the answer is exact. For others it is the worst that a search "
        "found. It exaggerates: the mover knows each outcome."
    ),
    measure=measure,
    draw=draw,
    settings=WorstCaseSettings,
    requires=[requirements.outcomes],
    needs=[SETUP, PREDICTOR],
    order=40,
)
