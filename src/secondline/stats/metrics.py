"""The weighted metric set, each metric with its rows' influences."""

import math
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats
from secondline.stats.design import Design, Statistic
from secondline.stats.task import Task


@dataclass(frozen=True)
class Metric:
    title: str
    higher_is_better: bool
    lowest: float = 0.0
    highest: float = math.inf


METRICS = {
    "auc": Metric("AUC", True, highest=1),
    "gini": Metric("Gini", True, -1, 1),
    "ks": Metric("KS", True, highest=1),
    "average_precision": Metric("Average precision", True, highest=1),
    "log_loss": Metric("Log loss", False),
    "brier": Metric("Brier score", False),
    "accuracy": Metric("Accuracy", True, highest=1),
    "mse": Metric("MSE", False),
    "mae": Metric("MAE", False),
    "r2": Metric("R²", True, -math.inf, 1),
    "deviance": Metric("Deviance", False),
    "d2": Metric("D²", True, -math.inf, 1),
}


def loss_metric(task: Task) -> str:
    """The key of the metric that is the mean of `task.loss`."""
    return "log_loss" if task.classifies else "deviance" if task.log_link else "mse"


def headline_metric(task: Task) -> str:
    """The key of the metric that readers look for first."""
    return "auc" if task.classifies else "d2" if task.log_link else "r2"


def measure_all(
    task: Task, y: Floats, mean: Floats, design: Design, ranking: "Ranking | None" = None
) -> dict[str, Statistic]:
    """Every metric that the task has. One that is undefined, such as AUC on one class, is NaN.

    A caller that has the `ranking` of a binary task saves its sort.
    """
    loss = design.average(task.loss(y, mean))
    error = task.residual(y, mean)
    if task.name == "binary":
        ranking = ranking or Ranking(y, mean, design)
        auc = ranking.auc()
        return {
            "auc": auc,
            "gini": auc.scaled(2, -1),
            "ks": ranking.ks(),
            "average_precision": ranking.average_precision(),
            "log_loss": loss,
            "brier": design.average(error**2),
        }
    if task.name == "multiclass":
        each = [Ranking((y == k).astype(float), mean[:, k], design).auc() for k in np.unique(y).astype(int)]
        return {
            "auc": Statistic(sum(a.value for a in each) / len(each), np.mean([a.influence for a in each], 0)),
            "accuracy": design.average((mean.argmax(axis=1) == y).astype(float)),
            "log_loss": loss,
            "brier": design.average((error**2).sum(axis=1)),
        }
    constant = np.full(len(y), design.shares @ y)
    mse = design.average(error**2)
    amounts = {
        "r2": (mse / design.average((y - constant) ** 2)).scaled(-1, 1),
        "mse": mse,
        "mae": design.average(np.abs(error)),
    }
    if not task.log_link:
        return amounts
    return {"d2": (loss / design.average(task.loss(y, constant))).scaled(-1, 1), "deviance": loss} | amounts


def relative_gain(before: Floats, after: Floats, design: Design) -> Statistic:
    """The share of the loss `before` that is gone `after`, paired row by row."""
    return design.average(before - after) / design.average(before)


class Ranking:
    """How scores order a 0/1 outcome. One sort serves every rank metric and curve."""

    def __init__(self, y: Floats, score: Floats, design: Design) -> None:
        self.y = y
        self.scores, self.level = np.unique(score, return_inverse=True)
        self.events = np.bincount(self.level, design.shares * y)
        self.others = np.bincount(self.level, design.shares * (1 - y))
        self.event_rate, self.other_rate = float(self.events.sum()), float(self.others.sum())
        self.defined = self.event_rate > 0 and self.other_rate > 0

    def roc(self) -> tuple[Floats, Floats]:
        """The shares of non-events and of events at or above each score, from the lowest score up."""
        return _at_or_above(self.others) / self.other_rate, _at_or_above(self.events) / self.event_rate

    def auc(self) -> Statistic:
        """With DeLong's influences. Ties count a half."""
        if not self.defined:
            return self._undefined()
        beats = (np.cumsum(self.others) - self.others / 2) / self.other_rate
        beaten_by = (_at_or_above(self.events) - self.events / 2) / self.event_rate
        value = float(self.events @ beats / self.event_rate)
        return self._by_class(value, beats - value, beaten_by - value)

    def ks(self) -> Statistic:
        if not self.defined:
            return self._undefined()
        others, events = self.roc()
        cut = int(np.abs(events - others).argmax())
        above = np.arange(len(self.scores)) >= cut
        gap = self._by_class(float(events[cut] - others[cut]), above - events[cut], others[cut] - above)
        return gap.scaled(math.copysign(1, gap.value))

    def average_precision(self) -> Statistic:
        if not self.defined:
            return self._undefined()
        flagged = np.maximum(_at_or_above(self.events + self.others), np.finfo(float).tiny)
        precision = _at_or_above(self.events) / flagged
        value = float(self.events @ precision / self.event_rate)
        # A row also moves the precision at every event scored no higher than itself.
        pull = self.events / flagged
        of_event = precision - value + np.cumsum(pull * (1 - precision))
        of_other = -np.cumsum(pull * precision)
        influence = np.where(self.y == 1, of_event[self.level], of_other[self.level]) / self.event_rate
        return Statistic(value, influence)

    def _by_class(self, value: float, of_event: Floats, of_other: Floats) -> Statistic:
        events, others = of_event / self.event_rate, of_other / self.other_rate
        return Statistic(value, np.where(self.y == 1, events[self.level], others[self.level]))

    def _undefined(self) -> Statistic:
        return Statistic(math.nan, np.full(len(self.y), np.nan))


def _at_or_above(values: Floats) -> Floats:
    return np.cumsum(values[::-1])[::-1]
