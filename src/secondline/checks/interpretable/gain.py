"""What the model gains over each interpretable challenger, and over the best of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from secondline import charts
from secondline.checks import requirements
from secondline.checks.shared.challengers import CHALLENGERS
from secondline.checks.step import Check, Context
from secondline.core.estimate import CONFIDENCE, Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, percent, with_interval
from secondline.models.wrappers import library_of, unwrap
from secondline.stats.design import Design
from secondline.stats.metrics import METRICS, headline_metric, measure_all, relative_gain

NEEDLESS_COMPLEXITY = Kind(
    "needless_complexity",
    size="share of the best challenger's test loss that the model removes",
    thresholds=(0.01, 0.03, 0.10),
    advice="Ask the developer why the interpretable model would not do: it can be read, checked and explained exactly.",
)


def over_the_best(gains: Sequence[Estimate], design: Design) -> Estimate:
    """The least of several gains.

    The best challenger is picked on the same rows, which flatters it, so the upper end allows for their number.
    """
    least = min(gains, key=lambda gain: gain.value)
    reach = stdtrit(design.effective_size - 1, 1 - (1 - CONFIDENCE) / 2 / len(gains))
    high = np.min([gain.value + reach * gain.se for gain in gains])
    return Estimate(least.value, float(np.min([gain.low for gain in gains])), float(np.minimum(high, 1)), least.se)


def measure(context: Context[Settings]) -> Result:
    case, test, challengers = context.case, context.case.test, context.need(CHALLENGERS)
    task, design, headline = case.task, test.design, headline_metric(case.task)
    own, own_loss = (
        measure_all(task, test.y, case.predictions["test"], design),
        task.loss(test.y, case.predictions["test"]),
    )
    result = Result(rows=len(test), notes=list(challengers.notes))
    gains, leads, lines = {}, {}, {}
    for name, challenger in challengers.items():
        predictions = challenger.predictions["test"]
        theirs = measure_all(task, test.y, predictions, design)
        gains[name] = design.estimate(relative_gain(task.loss(test.y, predictions), own_loss, design)).within(
            -np.inf, 1
        )
        leads[name] = design.estimate(own[headline] - theirs[headline])
        measured = {key: design.estimate(statistic) for key, statistic in theirs.items()}
        measured |= {"model_gain": gains[name], f"model_{headline}_lead": leads[name]}
        result.metrics |= {metric_key("challenger", name, key): value for key, value in measured.items()}
        lines[name] = {
            "metric": METRICS[headline].title,
            "of_model": own[headline].value,
            "of_challenger": theirs[headline].value,
        }
        if held := challenger.settings.get("monotone"):
            result.notes.append(f"{challenger.title} keeps to the declared directions of {listed(held)}.")
    order = sorted(gains, key=lambda name: gains[name].value)
    titles = {name: {"challenger": challengers[name].title} for name in order}
    result.tables = {
        "gains": pd.DataFrame(titles[name] | {"loss": task.loss_name} | gains[name].cells("gain") for name in order),
        "leads": pd.DataFrame(titles[name] | lines[name] | leads[name].cells("lead") for name in order),
    }
    best = order[0]
    result.metrics["gain"] = gain = over_the_best(list(gains.values()), design)
    result.notes.append(
        f"The model's gain over the best challenger, {challengers[best].title}, is {with_interval(gain, percent)}."
    )
    figures = f"{METRICS[headline].title} {own[headline].value:.3f} against {lines[best]['of_challenger']:.3f}"
    sentence = _sentence(challengers[best].title, task.loss_name, gain, figures.replace("-", "−"))
    if len(gains) > 1:
        result.notes.append("That interval is wider than the chart's, since the same rows picked the best challenger.")
    if _readable_already(context):
        result.notes.append("The model under review is itself one of the interpretable kinds.")
    else:
        result.suspicions.append(
            Suspicion(NEEDLESS_COMPLEXITY.name, (), gain, None, sentence, "gains", claim="negligible")
        )
    if not (gain.low > 0 or gain.high < NEEDLESS_COMPLEXITY.thresholds[1]):
        result.inconclusive = "The test rows are too few to tell a large gain from none."
    if not case.has_train:
        result.notes.append("Without training rows, each challenger is cross-fitted on the test rows.")
    return result


def _sentence(best: str, loss: str, gain: Estimate, figures: str) -> str:
    if gain.high < 0:
        excess = with_interval(gain.scaled(-1), percent)
        return (
            f"The model's complexity buys nothing: its test {loss} is {excess} above that of {best}, which a "
            f"person can read, with {figures}."
        )
    return (
        f"The model's complexity buys nothing that matters: it removes {with_interval(gain, percent)} of the test "
        f"{loss} of {best}, which a person can read, with {figures}."
    )


def _readable_already(context: Context[Settings]) -> bool:
    final = unwrap(context.case.model.source)[1]
    glassbox = library_of(final) in ("interpret", "statsmodels") or type(final).__module__.startswith(
        "sklearn.linear_model"
    )
    return glassbox or hasattr(final, "anova") or hasattr(final, "ridge_functions")


def draw(result: Result) -> list[charts.Chart]:
    gains, leads = result.tables["gains"], result.tables["leads"]
    loss, headline = gains["loss"].iloc[0], leads["metric"].iloc[0]
    title = f"Share of the challenger's {loss} that the model removes"
    by_gain = charts.intervals(gains, label="challenger", value="gain", title=title, rule=0, percent=True)
    by_lead = charts.intervals(
        leads, label="challenger", value="lead", title=f"The model's {headline} less the challenger's", rule=0
    )
    return [
        charts.Chart(
            "What the model gains on each challenger", by_gain, "gains", "Left of zero, the challenger is better."
        ),
        charts.Chart(f"The model's lead in {headline}", by_lead, "leads"),
    ]


CHECK = Check(
    name="interpretable.gain",
    title="What the black box buys",
    about=(
        "How much better is the model than one that a person can read, trained on the same inputs? Gains are "
        "paired row by row. Only an interval that lies wholly below the policy's margin shows that the complexity "
        "buys nothing: a wide one around zero shows that the rows cannot tell."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    needs=[CHALLENGERS],
    kinds=[NEEDLESS_COMPLEXITY],
    order=10,
)
