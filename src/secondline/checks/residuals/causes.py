"""Name what the model misses: an effect, an interaction or a region."""

import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks.residuals._diagnosis import DIAGNOSIS
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.residuals._kinds import MISSED_EFFECT, MISSED_INTERACTION, WEAK_REGION
from secondline.checks.residuals._profiles import across, along
from secondline.checks.residuals._wording import bias_in
from secondline.checks.shared.rows import View
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.estimate import Estimate
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import counted, listed, percent, with_interval
from secondline.stats.bias.causes import Cause
from secondline.stats.metrics import relative_gain

COLUMNS = ["cause", "gain", "low", "high", "p_value", "worst_where", "there"]
MOST_SURFACES, SMALLEST_LISTED = 3, 0.002
DETECTABLE = 40
"""About the chi-squared statistic from which a plain effect is found nine times in ten."""


class CauseSettings(Settings):
    most: int = Field(5, ge=1)
    """The most causes that become findings. The table lists all."""


def measure(context: Context[CauseSettings]) -> Result:
    held, found = HeldOut.of(context), context.need(DIAGNOSIS)
    result, design = held.result(), held.sample.design
    result.notes += held.leak_note

    def gain_of(saved: Floats) -> Estimate:
        return design.estimate(design.average(saved) / design.average(held.loss)).within(-1, 1)

    lines, shown = [], []
    for k, cause in found.causes:
        if (gain := gain_of(cause.saved)).value >= SMALLEST_LISTED:
            shown.append((k, cause))
            view = held.views[k]
            where = cause.worst.rule if cause.worst.conditions else ""
            there = where and bias_in(cause.worst_rows, view, design)
            name = listed(cause.features) + (f" ({view.label})" if view.label else "")
            lines.append((name, gain.value, gain.low, gain.high, cause.p_value, where, there))
            result.suspicions.append(_suspicion(context.case, cause, view, gain, there))
    if (surplus := len(lines) - context.settings.most) > 0:
        del result.suspicions[context.settings.most :]
        result.notes.append(f"The table has {counted(surplus, 'smaller cause')} beyond those that may be findings.")
    if lines:
        result.tables = {"causes": pd.DataFrame(lines, columns=COLUMNS)} | _evidence(held, shown)
    elif found.closest:
        misses = [
            {"candidate": listed(names), **gain_of(saved).cells("gain"), "p_value": p}
            for names, p, saved in found.closest
        ]
        result.tables["closest"] = pd.DataFrame(misses)
    if not lines and not held.too_few:
        # The search took its share of the false alarms even though it names nothing.
        result.suspicions.append(Suspicion(MISSED_EFFECT.name, (), Estimate(0.0), 1.0, "No bias was found."))
    repaired_loss = held.task.loss(held.sample.y, found.repaired)
    result.metrics["causes.gain"] = design.estimate(relative_gain(held.loss, repaired_loss, design))
    if found.rescaled:
        result.notes.append("The predictions' scale is off. That was corrected first, and is blamed on no column.")
    result.inconclusive = held.too_few or (
        "" if any(line[4] < 0.01 for line in lines) else _limit_of_detection(held, result)
    )
    return result


def _suspicion(case: Case, cause: Cause, view: View, gain: Estimate, there: str) -> Suspicion:
    names, cut = listed(cause.features), f"would cut hold-out {case.task.loss_name} by {with_interval(gain, percent)}."
    unused = [name for name in cause.features if name not in case.model.schema]
    protected = [name for name in unused if name in case.roles.protected]
    subject = f"For class {view.label}, the model" if view.label else "The model"
    worst = f" It is worst where {cause.worst.rule}: {there}." if cause.worst.conditions else ""
    if cause.form == "region":
        kind, sentence = WEAK_REGION, f"{subject} is biased where {cause.worst.rule}: {there}. Correcting that {cut}"
    elif len(cause.features) > 1:
        kind, sentence = MISSED_INTERACTION, f"{subject} misses an interaction of {names}. Adding it {cut}{worst}"
    else:
        aside = ", which it does not use" if unused else ""
        effect = {"step": "a step in", "bend": "a curve in", "curve": "a curve in", "wave": "a curve in"}.get(
            cause.form, "an effect of"
        )
        kind, sentence = MISSED_EFFECT, f"{subject} misses {effect} {names}{aside}. Adding it {cut}{worst}"
    if cause.rival:
        sentence += f" These rows cannot rule out {listed(cause.rival)} in its place."
    if protected:
        sentence = f"The model's errors depend on {names}, and {listed(protected)} is protected.{worst}"
        advice = "Do not add a protected column. Look for a legitimate cause, and weigh the bias under Fairness."
        return Suspicion(kind.name, cause.features, gain, cause.p_value, sentence, "causes", advice, "observation")
    advice = f"Ask why {listed(unused)} was left out. Add it only if it is known when the prediction is made."
    return Suspicion(kind.name, cause.features, gain, cause.p_value, sentence, "causes", advice if unused else "")


def _limit_of_detection(held: HeldOut, result: Result) -> str:
    """Say how large a fault could have gone unseen, so that silence is not read as more than it is."""
    design = held.sample.design
    # Log loss is half a deviance, with a dispersion of 1. Any other loss is about its own dispersion.
    scale = 2 * float(design.shares @ held.loss) if held.task.classifies else 1.0
    unseen = DETECTABLE / max(design.effective_size * scale, 1e-12)
    if held.exact or unseen <= 0.1:
        shown = f" An effect worth less than about {percent(unseen)} of the loss could go unseen on these rows."
        result.notes.append("No column, pair or region shows a bias." + ("" if held.exact else shown))
        return ""
    return f"No bias was found, but on so few rows one worth {percent(min(unseen, 1))} of the loss could go unseen."


def _evidence(held: HeldOut, causes: list[tuple[int, Cause]]) -> dict[str, pd.DataFrame]:
    design = held.sample.design
    curves: dict[tuple[str, ...], pd.DataFrame] = {}
    surfaces: dict[tuple[str, ...], pd.DataFrame] = {}
    for k, cause in causes:
        residual, names = held.views[k].y - held.views[k].mean, cause.features
        of_class = f" ({held.views[k].label})" if held.views[k].label else ""
        if len(names) == 1 and names not in curves:
            curve = along(held.schema[names[0]], held.sample.column(names[0]), residual, design)
            curves[names] = curve.assign(feature=names[0] + of_class)
        elif len(names) == 2 and names not in surfaces and len(surfaces) < MOST_SURFACES:
            pair = held.schema.select(names)
            surface = across((pair[0], pair[1]), held.sample.matrix(pair), residual, design)
            surfaces[names] = surface.assign(feature_b=names[1] + of_class)
    tables = {"effects": curves, "surfaces": surfaces}
    return {name: pd.concat(parts.values(), ignore_index=True) for name, parts in tables.items() if parts}


def draw(result: Result) -> list[charts.Chart]:
    drawn, title = [], "Share of hold-out loss removed"
    if "causes" in result.tables:
        gains = charts.bars(result.tables["causes"], label="cause", value="gain", title=title, percent=True)
        note = "A cause becomes a finding only if it is too clear to be chance, and large enough under the policy."
        drawn.append(charts.Chart("What correcting each cause would gain", gains, "causes", note))
    if "closest" in result.tables:
        gains = charts.intervals(
            result.tables["closest"], label="candidate", value="gain", title=title, rule=0, percent=True
        )
        note = "None is significant. As the best of many candidates, they look better than they are."
        drawn.append(charts.Chart("The candidates that came closest", gains, "closest", note))
    note = "Above zero, the model predicts too little."
    if "effects" in result.tables:
        effects = charts.effects(
            result.tables["effects"], by="feature", x="at", label="bin", y="residual", y_title="Mean residual", rule=0
        )
        drawn.append(charts.Chart("Missed effects", effects, "effects", note))
    if "surfaces" in result.tables:
        for (a, b), cells in result.tables["surfaces"].groupby(["feature_a", "feature_b"], sort=False):
            order = cells.sort_values("place_b", kind="stable")["bin_b"].unique()
            full = cells.set_index(["bin_a", "bin_b"]).reindex(
                pd.MultiIndex.from_product([cells["bin_a"].unique(), order])
            )
            shown = full[["rows", "residual"]].rename_axis(["bin_a", "bin_b"]).reset_index()
            heat = charts.heatmap(
                shown,
                x="bin_a",
                y="bin_b",
                value="residual",
                diverging=True,
                upward=True,
                x_title=str(a),
                y_title=str(b),
                title="Mean residual",
            )
            drawn.append(charts.Chart(f"Mean residual by {a} and {b}", heat, "surfaces", note))
    return drawn


CHECK = Check(
    name="residuals.causes",
    title="What the model misses",
    about=(
        "Do the signed test residuals depend on any column, pair or region? Each cause is the smallest that "
        "explains a bias, and its gain is measured on rows that its correction was not fitted to. A column may "
        "stand in for one that is not in the data."
    ),
    measure=measure,
    draw=draw,
    settings=CauseSettings,
    needs=[SCOPE, DIAGNOSIS],
    kinds=[MISSED_EFFECT, MISSED_INTERACTION, WEAK_REGION],
    order=10,
)
