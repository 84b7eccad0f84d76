"""PSI, KS and Wasserstein distance, for each column and for the score."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks.drift._kinds import COVARIATE_DRIFT
from secondline.checks.drift._pairs import Pair, input_pairs, two_samples
from secondline.checks.shared.rows import MOST_CLASSES, View
from secondline.checks.shared.shares import BinShares, histograms
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.cores import side_by_side
from secondline.core.estimate import Estimate
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.schema import Column, Schema
from secondline.core.settings import Settings
from secondline.core.words import counted, listed, number, percent
from secondline.stats.bias.fit import Fit
from secondline.stats.bias.products import Tabled
from secondline.stats.binning import Bins
from secondline.stats.design import Statistic
from secondline.stats.distances import ks_and_wasserstein
from secondline.stats.task import Task

MOST_LISTED, HISTOGRAMS, MOST_NAMED, NAMING_LEVEL = 60, 5, 6, 0.005
KS_REACH = 1.36
"""The 95% point of Kolmogorov's distribution."""
_PSI_NOTE = (
    "By convention, a PSI beyond the dashed line is a shift. The score has its own table and raises no finding: it "
    "moves only if the inputs do, or because a model scores its own training rows more boldly."
)


class ColumnSettings(Settings):
    rows: int = Field(200_000, ge=100)
    """Above this, a random sample of each sample's rows is compared."""


@dataclass(frozen=True)
class _Shift:
    shares: BinShares
    excess: Estimate
    """PSI less what chance gives."""
    p_value: float
    ks: float
    wasserstein: float
    """In standard deviations of the baseline."""
    change: str

    @property
    def name(self) -> str:
        return self.shares.bins.column.name

    def line(self, pair: Pair, tests: int) -> dict[str, object]:
        figures = {"psi": self.shares.psi, "psi_se": self.excess.se, "psi_by_chance": self.shares.psi_by_chance}
        figures |= {"ks": self.ks, "wasserstein": self.wasserstein}
        place = {"sample": pair.new.name, "baseline": pair.old.name, "feature": self.name}
        return place | figures | {"p_value": min(1.0, self.p_value * tests), "change": self.change}


def measure(context: Context[ColumnSettings]) -> Result:
    case = context.case
    result, lines, shown, small, scores = Result(), [], [], [], []
    for names in input_pairs(case):
        pair = Pair.of(context, names)
        shifts = sorted(_shifts(pair, case.features), key=lambda each: -each.shares.psi)
        for each in shifts:
            result.metrics[metric_key(pair.new.name, "psi", each.name)] = each.shares.psi
        result.metrics[metric_key(pair.new.name, "largest_psi")] = max(
            (each.shares.psi for each in shifts), default=0.0
        )
        lines += [each.line(pair, len(shifts)) for each in shifts[:MOST_LISTED]]
        shown += [(pair, each) for each in shifts[:HISTOGRAMS]]
        inputs = [each for each in shifts if each.name in case.model.schema]
        small += [pair.new.name] * pair.too_few
        if inputs and not pair.too_few:
            result.suspicions.append(_suspicion(pair, inputs))
        result.rows += len(pair.new)
        result.notes += [note for note in pair.notes if note not in result.notes]
        if pair.notes:
            reach = KS_REACH * math.sqrt(1 / pair.old.design.effective_size + 1 / pair.new.design.effective_size)
            result.notes.append(f"For {pair.new.name}, sampling moves KS by less than about {number(reach, 2)}.")
        # A model scores its own training rows more boldly, so a further sample's scores face the test rows'.
        scored = pair if "test" in names else Pair.of(context, ("test", names[1]))
        scores += [(scored, each) for each in _scores(case, scored, result)]
    result.tables["scores"] = pd.DataFrame([each.line(pair, 1) for pair, each in scores])
    result.tables["features"] = pd.DataFrame(lines, columns=result.tables["scores"].columns)
    shown = [max(scores, key=lambda each: each[1].shares.psi), *sorted(shown, key=lambda each: -each[1].shares.psi)]
    tables = [each.shares.table(pair.old.name, pair.new.name).assign(sample=pair.new.name) for pair, each in shown]
    result.tables["histograms"] = pd.concat(tables[: HISTOGRAMS + 1], ignore_index=True)
    if len(case.features) > MOST_LISTED:
        result.notes.append(f"The {MOST_LISTED} columns with the highest PSI are listed, of {len(case.features):,}.")
    result.inconclusive = f"Too few rows to test {listed(small)} for drift." if small else ""
    return result


def _membership(pair: Pair) -> Fit:
    """A constant chance of being in the newer sample, which a column that has moved improves on."""
    chance = np.full(len(pair.is_new), pair.design.shares @ pair.is_new)
    return Fit(View(Task("binary"), pair.is_new.astype(float), chance).problem(pair.design))


def _shifts(pair: Pair, columns: Schema) -> list[_Shift]:
    fit = _membership(pair)
    return side_by_side(
        lambda c: _shift(c, np.append(pair.old.column(c.name), pair.new.column(c.name)), pair, fit), columns
    )


def _scores(case: Case, pair: Pair, result: Result) -> list[_Shift]:
    predictions, fit = pair.joined(case.predictions), _membership(pair)
    labels = case.task.classes[:MOST_CLASSES] if predictions.ndim == 2 else ("",)
    shifts = []
    for label, values in zip(labels, predictions.reshape(len(predictions), -1).T, strict=False):
        shift = _shift(Column(f"(score of {label})" if label else "(score)", "numeric"), values, pair, fit)
        for key, value in {"psi": shift.shares.psi, "ks": shift.ks, "wasserstein": shift.wasserstein}.items():
            result.metrics[metric_key(pair.new.name, f"score_{key}", *filter(None, [label]))] = value
        shifts.append(shift)
    result.metrics[metric_key(pair.new.name, "score_psi")] = max(shift.shares.psi for shift in shifts)
    if pair.old.name == "train":
        result.notes.append("Scores on training rows differ from those on test rows also when a model is overfitted.")
    return shifts


def _shift(column: Column, values: Floats, pair: Pair, fit: Fit) -> _Shift:
    design, is_new = pair.design, pair.is_new
    shares = BinShares.of(column, values[: len(pair.old)], pair.old.design, values[len(pair.old) :], pair.new.design)
    codes, (before, after) = shares.bins.assign(values), shares.shares
    p_value = math.exp(fit.test(Tabled.of_bins(codes)).log_p)
    old, new = np.maximum(before, 0.5 / shares.sizes[0]), np.maximum(after, 0.5 / shares.sizes[1])
    # PSI's slope in each bin's share gives each row's influence on it.
    slopes = np.array([-np.log(new / old) - new / old, np.log(new / old) - old / new])
    slopes -= (slopes * shares.shares).sum(axis=1, keepdims=True)
    slopes *= len(design) / np.array([[len(pair.old)], [len(pair.new)]])
    pull = slopes.take(codes + len(before) * is_new)
    excess = design.estimate(Statistic(max(shares.psi - shares.psi_by_chance, 0.0), pull)).within(0, math.inf)
    moved = int(np.argmax((new - old) * np.log(new / old) * np.where(after > before, 1, 0.5)))
    change = f"{_condition(shares.bins, moved)} went from {percent(before[moved])} to {percent(after[moved])}"
    if column.categorical:
        return _Shift(shares, excess, p_value, math.nan, math.nan, change)
    measured = column.measured(values) & np.isfinite(values)
    first, second = measured & ~is_new, measured & is_new
    ks, area = ks_and_wasserstein(values[first], design.weights[first], values[second], design.weights[second])
    spread = math.sqrt(np.cov(values[first], aweights=design.weights[first], ddof=0)) if first.any() else 0.0
    return _Shift(shares, excess, p_value, ks, area / spread if spread > 0 else math.nan, change)


def _condition(bins: Bins, position: int) -> str:
    """What follows a column's name for the rows of one bin: 'is above 600 and at most 800'."""
    label = bins.labels[position]
    if bins.column.categorical or bins.single_valued or position >= bins.ordinary or not len(bins.cuts):
        return f"is {label}"
    if 0 < position < len(bins.cuts):
        return "is above {} and at most {}".format(*label[1:-1].split(", "))
    return f"is {'above' if position else 'at most'} {label[2:]}"


def _suspicion(pair: Pair, inputs: list[_Shift]) -> Suspicion:
    """One for the sample. It names the inputs that have surely moved by a PSI that matters."""
    sure = [each for each in inputs if each.p_value * len(inputs) < NAMING_LEVEL]
    lead = max(sure, key=lambda each: each.excess.value) if sure else min(inputs, key=lambda each: each.p_value)
    moved = [lead, *(each for each in sure if each is not lead and each.excess.value >= COVARIATE_DRIFT.thresholds[0])]
    words = listed((f"{each.name} (PSI {number(each.shares.psi, 2)})" for each in moved), MOST_NAMED)
    sentence = (
        f"From {pair.old.name} to {pair.new.name}, {counted(len(moved), 'input')} moved: {words}. "
        f"The share of rows where {lead.name} {lead.change}."
    )
    features, p_value = tuple(each.name for each in moved[:MOST_NAMED]), min(1.0, lead.p_value * len(inputs))
    return Suspicion(COVARIATE_DRIFT.name, features, lead.excess, p_value, sentence, "features")


def draw(result: Result) -> list[charts.Chart]:
    table, shares, drawn = result.tables["features"], result.tables["histograms"], []
    several = result.tables["scores"]["sample"].nunique() > 1
    if len(table):
        leading = table.groupby("feature", sort=False)["psi"].max().nlargest(8 if several else 15).index
        shown = table.set_index("feature").loc[leading].reset_index()[["feature", "sample", "psi"]]
        spec = charts.bars(
            shown, label="feature", value="psi", title="PSI", color="sample" if several else None, rule=0.1
        )
        drawn.append(charts.Chart("The columns that moved most", spec, "features", _PSI_NOTE))
    panels = shares.assign(panel=shares["feature"] + (" in " + shares["sample"] if several else ""))
    return [
        *drawn,
        charts.Chart("Each column's distribution, baseline against sample", histograms(panels, "panel"), "histograms"),
    ]


CHECK = Check(
    name="drift.features",
    title="Drift by column",
    about=(
        "Has any column, or the score, moved from the baseline? PSI compares binned shares, KS is the largest gap "
        "between distribution functions, and Wasserstein is the mean move in standard deviations. It needs no "
        "outcomes, and does not say that the model has become worse."
    ),
    measure=measure,
    draw=draw,
    settings=ColumnSettings,
    requires=[two_samples],
    kinds=[COVARIATE_DRIFT],
    order=10,
)
