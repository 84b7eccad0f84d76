"""Predictions on altered rows: from a model's trees or weights where they reproduce it, else from its own code."""

import copy
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.explain.decision import DECISION, DecisionModel
from secondline.explain.engine import OWN_CODE, checked_forest
from secondline.explain.held import BATCH_CELLS, HeldRows
from secondline.explain.perceptron import Perceptron, has_log_link
from secondline.models.model import Model
from secondline.models.wrappers import unwrap
from secondline.stats.task import Task
from secondline.trees.ensemble import Ensemble, Forest, Link

ROWS_TO_CHOOSE_A_SCALE = 2000


class Predictor:
    """Asks a model for many predictions, in batches of bounded size.

    `output` is the one figure a row that gets explained. It is on the scale where the model is a sum, if
    there is one: log-odds for boosted and linear classifiers, the probability for a forest.
    """

    def __init__(self, model: Model, X: Floats, *, engine: bool = True) -> None:
        """`X` holds real rows, coded by `model.schema`. The engine is checked on them."""
        self.model, self.schema, self.task = model, model.schema, model.task
        self.forest, self.note = checked_forest(model, X) if engine else (None, OWN_CODE)
        self.perceptron = Perceptron.checked(model, X) if engine else None
        if self.perceptron:
            self.note = "Predictions come from the model's weights, which matched it on real and shuffled rows."
        self.position = 0
        """For multiclass, the class that is explained."""
        self._decision_sign = 0
        self.link: Link = self.forest.link if self.forest else self._general_link(X)

    @property
    def scale(self) -> str:
        if isinstance(self.model, DecisionModel):
            return DECISION
        plain = "probability" if self.task.classifies else "prediction"
        return {"logit": "log-odds", "log": "log of the prediction", "softmax": "class score"}.get(self.link, plain)

    @property
    def label(self) -> str:
        """The class that is explained, for multiclass."""
        return self.task.classes[self.position] if self.task.name == "multiclass" else ""

    @property
    def ensemble(self) -> Ensemble | None:
        """The trees whose sum is `output`."""
        return self.forest.ensembles[self.position] if self.forest and self.forest.link == self.link else None

    def require_forest(self) -> Forest:
        if self.forest is None:
            raise NotApplicable(f"This needs a tree model that the engine can read. {self.note}")
        return self.forest

    def per_class(self) -> list["Predictor"]:
        """One predictor for each output."""
        views = [copy.copy(self) for _ in range(len(self.task.classes) if self.task.name == "multiclass" else 1)]
        for position, view in enumerate(views):
            view.position = position
        return views

    def on_response_scale(self) -> "Predictor":
        view = copy.copy(self)
        view.link, view._decision_sign = "identity", 0
        return view

    def predict(self, X: Floats) -> Floats:
        """Conditional means, as `Model.predict`."""
        if forest := self.forest:
            return _in_batches(lambda rows: forest.response(forest.sums(rows)), X)
        if network := self.perceptron:
            return network.means(network.scores(X))
        return _in_batches(self.model.predict, X)

    def output(self, X: Floats) -> Floats:
        if self.ensemble is not None:
            return _in_batches(self.ensemble.sum, X)
        if self.perceptron:
            return self.of_scores(self.perceptron.scores(X))
        if self._decision_sign:
            scores = self._decision_sign * _in_batches(self._decision, X)
            return scores[:, self.position] if scores.ndim == 2 else scores
        return self.output_of(self.predict(X))

    def output_of(self, means: Floats) -> Floats:
        """`output` from means, where it is no ensemble's sum or decision function."""
        if self.task.name == "multiclass":
            return means[..., self.position]
        if self.link == "identity":
            return means
        return Task("binary" if self.link == "logit" else "poisson").link(means)

    def of_scores(self, scores: Floats) -> Floats:
        """`output` from the perceptron's scores."""
        assert self.perceptron is not None
        linked = self.perceptron.linked(scores, self.link, self.position)
        return self.output_of(self.perceptron.means(scores)) if linked is None else linked

    def mean_of(self, outputs: Floats) -> Floats:
        """The other way round, for a model with one output."""
        return {"logit": expit, "log": np.exp}.get(self.link, np.asarray)(outputs)

    def hold(self, X: Floats) -> HeldRows:
        """These rows, ready to be scored many times with a few columns altered."""
        return HeldRows(self, X)

    def _general_link(self, X: Floats) -> Link:
        """The task's link or the model's own, unless the model predicts a bound, where that link is infinite."""
        if not (self.task.classifies or self.task.log_link or has_log_link(unwrap(self.model.source)[1])):
            return "identity"
        rows = X[:: -(-len(X) // ROWS_TO_CHOOSE_A_SCALE)]
        means = self.predict(rows)
        if not self.task.classifies:
            return "log" if means.min() > 0 else "identity"
        if self.perceptron and self.task.name == "binary" and np.isfinite(logit(means)).all():
            return "logit"
        self._decision_sign = self._sign_of_scores(rows, means)
        if self.task.name == "multiclass":
            return "softmax" if self._decision_sign else "identity"
        return "logit" if self._decision_sign or np.isfinite(logit(means)).all() else "identity"

    def _sign_of_scores(self, rows: Floats, means: Floats) -> int:
        """±1 if the probabilities follow from the decision function by the task's link, and otherwise 0.

        It is then the better source, since a probability near 1 has lost its digits.
        """
        if not hasattr(self.model.source, "decision_function"):
            return 0
        scores = self._decision(rows)
        signs = (1, -1) if scores.shape == means.shape else ()
        return next((s for s in signs if np.allclose(self.task.inverse_link(s * scores), means, rtol=0, atol=1e-6)), 0)

    def _decision(self, X: Floats) -> Floats:
        scores = np.asarray(self.model.source.decision_function(self.model.inputs(X)), dtype=float)
        in_order = scores.ndim == 2 and scores.shape[1] == len(self.model.class_positions)
        return scores[:, self.model.class_positions] if in_order else scores


def _in_batches(score: Callable[[Floats], Floats], X: Floats) -> Floats:
    step = max(1, BATCH_CELLS // X.shape[1])
    if len(X) <= step:
        return score(X)
    return np.concatenate([score(X[start : start + step]) for start in range(0, len(X), step)])
