"""rPPV, ArPPV and the perturbed loss by budget, beside the benchmarks'."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.robustness.sweep import MODEL, SETUP, SWEEP
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted, listed
from secondline.models.benchmarks import title_of
from secondline.stats.binning import quantiles
from secondline.stats.design import Design

SPREAD = {"p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
SUMMARIES = ("mean_change", "median_change", "p90_change", "largest_change", "sd_change", "iqr")
FEWEST_ROWS = 30


def measure(context: Context[Settings]) -> Result:
    case, setup, sweep = context.case, context.need(SETUP), context.need(SWEEP)
    settings, scale = setup.settings, "probability" if case.task.classifies else "prediction"
    result = Result(rows=len(setup.X), metrics={"budget": settings.budget}, notes=_notes(context))
    curve, spread, losses = (list[dict[str, Any]]() for _ in range(3))
    for budget, by_model in sweep.items():
        for name, rows in by_model.items():
            design, rppv = setup.sample.design.take(slice(len(rows))), rows["rppv"].to_numpy()
            line = {"budget": budget, "model": "Model" if name == MODEL else title_of(name), "rows": len(rows)}
            arppv = design.mean(rppv).within(0, np.inf)
            # On the same rows and draws, so that the ratio is far more precise than its terms.
            relative = design.average(rppv) / design.average(by_model[MODEL]["rppv"].to_numpy()[: len(rows)])
            curve.append(line | arppv.cells("arppv") | {"times_the_model": relative.value, "scale": scale})
            if name == MODEL and "loss" in rows:
                losses.append(_loss(rows, design) | {"loss": case.task.loss_name, "budget": budget})
            if budget == settings.budget:
                result.metrics[metric_key(*(() if name == MODEL else ("benchmark", name)), "arppv")] = arppv
                spread.append({"model": line["model"]} | _spread(rows, design))
    own = sweep[settings.budget][MODEL]
    result.tables = {"by_budget": pd.DataFrame(curve), "summaries": pd.DataFrame(spread)}
    if losses:
        table = result.tables["perturbed_loss"] = pd.DataFrame(losses).set_index(["budget", "loss"]).reset_index()
        result.metrics["perturbed_loss"] = float(
            table.loc[table["budget"] == settings.budget, "perturbed_loss"].iloc[0]
        )
    result.metrics |= {f"rppv_{key}": spread[0][key] for key in ("median", "p95")}
    result.curves["arppv_by_budget_in_thousandths"] = [
        (round(1000 * line["budget"]), line["arppv"]) for line in curve if line["model"] == "Model"
    ]
    result.row_tables["rppv"] = own.assign(row=setup.sample.positions).set_index("row").sort_index().reset_index()
    if len(setup.X) < FEWEST_ROWS:
        result.inconclusive = f"Fewer than {FEWEST_ROWS} rows were perturbed."
    return result


def _spread(rows: pd.DataFrame, design: Design) -> dict[str, Any]:
    points = quantiles(rows["rppv"].to_numpy(), np.array(list(SPREAD.values())), design.weights)
    means = {key: float(design.shares @ rows[key]) for key in SUMMARIES}
    return dict(zip(SPREAD, points.tolist(), strict=True)) | means


def _loss(rows: pd.DataFrame, design: Design) -> dict[str, Any]:
    before, after = (design.average(rows[key].to_numpy()) for key in ("loss", "perturbed_loss"))
    rise = design.estimate(after / before).scaled(1, -1)
    return {"unperturbed_loss": before.value, "perturbed_loss": after.value, **rise.cells("share_added")}


def _notes(context: Context[Settings]) -> list[str]:
    case, setup = context.case, context.need(SETUP)
    settings, perturber = setup.settings, setup.perturber(case)
    which = "All" if len(setup.X) == len(case.test) else f"A random {len(setup.X):,} of"
    notes = [
        f"{which} {counted(len(case.test), 'test row')} are each perturbed {settings.repeats:,} times, "
        f"with {settings.noise.replace('_', ' ')} noise. {context.need(PREDICTOR).note}"
    ]
    altered = perturber.draw(setup.X[:200], settings.budget, context.rng(), 20)
    moved = (np.nan_to_num(altered) != np.nan_to_num(np.tile(setup.X[:200], (20, 1)))).any(axis=0)
    if still := [perturber.schema[j].name for j in perturber.scales if not moved[j]]:
        notes.append(
            f"At a budget of {settings.budget:g}, rounding to valid values keeps these in place: {listed(still)}. "
            "Quantile noise moves them."
        )
    return notes


def draw(result: Result) -> list[charts.Chart]:
    curve = result.tables["by_budget"].copy()
    scale = curve["scale"].iloc[0]
    curve.loc[curve["model"] != "Model", ["low", "high"]] = np.nan
    titles: dict[str, Any] = {"x_title": "Budget (size of the noise)", "y_title": f"ArPPV ({scale})"}
    by_budget = charts.lines(curve, x="budget", y="arppv", color="model", points=True, zero=True, **titles)
    spread = charts.boxes(
        result.tables["summaries"],
        label="model",
        quantiles=("p5", "p25", "median", "p75", "p95"),
        title=f"rPPV ({scale})",
    )
    note = "Boxes hold the middle half of the rows, and whiskers nine in ten."
    return [
        charts.Chart(
            "How far predictions move as the noise grows (ArPPV)",
            by_budget,
            "by_budget",
            "The shading is the model's 95% interval.",
        ),
        charts.Chart("How far single rows move at the headline budget (rPPV)", spread, "summaries", note),
    ]


CHECK = Check(
    name="robustness.budgets",
    title="Perturbation",
    about=(
        "How far does a prediction move when the inputs are nudged? rPPV is the root mean square change of one "
        "row's prediction, and ArPPV its mean over rows. Lower is steadier, but a model that ignores its inputs "
        "is steadiest of all, and at large budgets the outcome itself would change."
    ),
    measure=measure,
    draw=draw,
    needs=[SETUP, SWEEP, PREDICTOR],
    order=10,
)
