"""Each benchmark's paired difference from the model, on the same test rows."""

import pandas as pd

from secondline import charts
from secondline.checks import requirements
from secondline.checks.performance.metrics import by_metric
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.step import Check, Context
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.stats.metrics import METRICS, headline_metric, loss_metric, measure_all, relative_gain

OUTPERFORMED = Kind(
    "outperformed",
    size="share of the model's test loss that a benchmark removes",
    thresholds=(0.01, 0.03, 0.10),
    advice="Ask the developer to justify the choice of model, or to close the gap. See what the residuals name.",
)


def measure(context: Context[Settings]) -> Result:
    case, test = context.case, context.case.test
    task, design, headline = case.task, test.design, headline_metric(context.case.task)
    own = measure_all(task, test.y, case.predictions["test"], design)
    own_loss = task.loss(test.y, case.predictions["test"])
    result = Result(rows=len(test))
    gains, differences, settings = [], [], []
    for name, benchmark in context.need(BENCHMARKS).items():
        theirs = measure_all(task, test.y, benchmark.predictions["test"], design)
        for key, statistic in theirs.items():
            difference = design.estimate(statistic - own[key])
            result.metrics[metric_key("benchmark", name, key)] = design.estimate(statistic)
            result.metrics[metric_key("benchmark", name, f"{key}_difference")] = difference
            values = {"of_model": own[key].value, "of_benchmark": statistic.value}
            differences.append(
                {
                    "metric": METRICS[key].title,
                    "benchmark": benchmark.title,
                    **values,
                    **difference.cells("difference"),
                }
            )
        their_loss = task.loss(test.y, benchmark.predictions["test"])
        gain = design.estimate(relative_gain(own_loss, their_loss, design)).within(-float("inf"), 1)
        result.metrics[metric_key("benchmark", name, "gain")] = gain
        gains.append({"benchmark": benchmark.title, "loss": task.loss_name, **gain.cells("gain")})
        chosen = ", ".join(f"{key} = {value}" for key, value in benchmark.settings.items())
        settings.append({"benchmark": benchmark.title, "chosen_settings": chosen})
        shown = loss_metric(task) if number(theirs[headline].value) == number(own[headline].value) else headline
        sentence = (
            f"A benchmark ({benchmark.title}) cuts test {task.loss_name} by {with_interval(gain, percent)}: its "
            f"{METRICS[headline].title if shown == headline else task.loss_name} is {number(theirs[shown].value)} "
            f"against the model's {number(own[shown].value)}."
        )
        p_value = design.p_above(design.average(own_loss - their_loss))
        result.suspicions.append(Suspicion(OUTPERFORMED.name, (), gain, p_value, sentence, "gains"))
    result.tables = {
        "gains": pd.DataFrame(gains),
        "differences": by_metric(differences),
        "settings": pd.DataFrame(settings),
    }
    result.notes += dict.fromkeys(each.note for each in context.need(BENCHMARKS).values() if each.note)
    if not case.has_train:
        result.notes.append("Without training rows, each benchmark is cross-fitted on the test rows.")
    return result


def draw(result: Result) -> list[charts.Chart]:
    gains, differences = result.tables["gains"], result.tables["differences"]
    loss, headline = gains["loss"].iloc[0], differences["metric"].iloc[0]
    by_gain = charts.intervals(
        gains,
        label="benchmark",
        value="gain",
        title=f"Share of the model's {loss} removed (right is better)",
        percent=True,
        rule=0,
    )
    by_headline = charts.intervals(
        differences[differences["metric"] == headline],
        label="benchmark",
        value="difference",
        title=f"Benchmark's {headline} less the model's",
        rule=0,
    )
    return [
        charts.Chart("What each benchmark gains on the model", by_gain, "gains"),
        charts.Chart(f"Difference in {headline}", by_headline, "differences"),
    ]


CHECK = Check(
    name="performance.comparison",
    title="Benchmarks",
    about=(
        "Would another model on the same inputs do better? Differences are paired row by row, so a gain is "
        "real when its interval excludes zero. A benchmark may win by using inputs in ways that the developer "
        "ruled out on purpose."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    needs=[BENCHMARKS],
    kinds=[OUTPERFORMED],
    order=30,
)
