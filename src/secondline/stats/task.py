"""What is predicted, and the loss, link and residuals that go with it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax, xlogy

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable

TaskName = Literal["binary", "regression", "poisson", "gamma", "tweedie", "multiclass"]
Residual = Literal["raw", "pearson", "deviance"]

TINY = 1e-15
"""Probabilities and positive means are kept this far from their bounds, so that losses stay finite."""


@dataclass(frozen=True)
class Task:
    """`y` is a float vector: the amount, 1 for the event, or the position of the class.

    Predictions are conditional means: a vector, or for multiclass one column of probabilities a class.
    """

    name: TaskName
    classes: tuple[str, ...] = ()
    """The labels in the order of `y`; for a binary task, the other label and then the event."""
    tweedie_power: float = 1.5

    @property
    def classifies(self) -> bool:
        return self.name in ("binary", "multiclass")

    @property
    def log_link(self) -> bool:
        return self.name in ("poisson", "gamma", "tweedie")

    @property
    def power(self) -> float:
        """The variance of an amount grows as its mean to this power."""
        return {"poisson": 1.0, "gamma": 2.0, "tweedie": self.tweedie_power}.get(self.name, 0.0)

    @property
    def loss_name(self) -> str:
        if self.log_link:
            return f"{'gamma' if self.name == 'gamma' else self.name.title()} deviance"
        return "log loss" if self.classifies else "MSE"

    @property
    def link_name(self) -> str:
        scales = {"binary": "log-odds", "multiclass": "log-probability", "regression": "prediction"}
        return scales.get(self.name, "log of the prediction")

    def require(self, *names: TaskName) -> None:
        if self.name not in names:
            raise NotApplicable(f"This method has no meaning for a {self.name} task.")

    def observed(self, y: Floats) -> Floats:
        """The outcome in the shape of a prediction."""
        return np.eye(len(self.classes))[y.astype(int)] if self.name == "multiclass" else y

    def bounded(self, mean: Floats) -> Floats:
        if self.classifies:
            return np.clip(mean, TINY, 1 - TINY)
        return np.maximum(mean, TINY) if self.log_link else mean

    def link(self, mean: Floats) -> Floats:
        if self.name == "regression":
            return mean
        mean = self.bounded(mean)
        return np.log(mean / (1 - mean) if self.name == "binary" else mean)

    def inverse_link(self, margin: Floats) -> Floats:
        if self.name == "binary":
            # Three times as fast as SciPy's `expit`, and the residual search calls it thousands of times.
            return 1 / (1 + np.exp(np.minimum(-margin, 700)))
        if self.name == "multiclass":
            return softmax(margin, axis=-1)
        return np.exp(margin) if self.log_link else margin

    def variance(self, mean: Floats) -> Floats:
        """The variance of the outcome, up to a constant factor for amounts."""
        mean = self.bounded(mean)
        return mean * (1 - mean) if self.classifies else mean**self.power

    def loss(self, y: Floats, mean: Floats) -> Floats:
        """Each row's loss: log loss, squared error or deviance."""
        mean = self.bounded(mean)
        match self.name:
            case "regression":
                return (y - mean) ** 2
            case "binary":
                return -np.log(np.where(y == 1, mean, 1 - mean))
            case "multiclass":
                return -np.log(mean[np.arange(len(y)), y.astype(int)])
            case "poisson":
                return 2 * (xlogy(y, y / mean) - y + mean)
            case "gamma":
                return 2 * (np.log(mean / y) + y / mean - 1)
        a, b = 1 - self.power, 2 - self.power
        return 2 * (y**b / (a * b) - y * mean**a / a + mean**b / b)

    def residual(self, y: Floats, mean: Floats, kind: Residual = "raw") -> Floats:
        """Positive where the model predicts too little. Multiclass has one column a class."""
        observed = self.observed(y)
        raw = observed - mean
        if kind == "raw":
            return raw
        if kind == "pearson":
            return raw / np.sqrt(self.variance(mean))
        deviance = 2 * Task("binary").loss(observed, mean) if self.classifies else self.loss(y, mean)
        return np.sign(raw) * np.sqrt(np.maximum(deviance, 0))
