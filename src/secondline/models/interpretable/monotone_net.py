"""A ReLU network that is certified monotone in the declared features, for every input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.models.interpretable.certificate import Certificate, certify
from secondline.models.interpretable.dense import DenseInputs, blocks
from secondline.models.interpretable.estimator import Classifier, InterpretableEstimator, Regressor, parameters
from secondline.models.interpretable.problem import Problem
from secondline.models.interpretable.relu import ReluNetwork
from secondline.models.interpretable.relu_training import Training

HIDDEN = {"signs": (48, 24), "penalty": (16,)}
FIRST_PENALTY = 1.0


class NotCertified(BadInput):
    """The penalty loop ended without a proof, so there is no model."""

    def __init__(self, message: str, certificate: Certificate | None = None) -> None:
        super().__init__(message)
        self.certificate = certificate


@dataclass(frozen=True)
class CertifiedNetwork:
    """The inputs rise with their features and never leave the certified box, so the proof covers every row."""

    inputs: DenseInputs
    network: ReluNetwork
    certificate: Certificate
    penalties: tuple[float, ...]

    def margin(self, X: Floats) -> Floats:
        return np.concatenate([self.network(self.inputs.transform(X[rows])) for rows in blocks(len(X))])


@parameters
class _MonotoneNet(InterpretableEstimator):
    monotone: Mapping[Any, Any] | None = None
    method: Literal["signs", "penalty"] = "signs"
    hidden: Sequence[PositiveInt] | None = None
    learning_rate: PositiveFloat = 0.01
    max_rounds: PositiveInt = 300
    patience: PositiveInt = 5
    attempts: PositiveInt = 8
    certify_seconds: NonNegativeFloat = 30.0

    @property
    def certificate_(self) -> Certificate:
        """The proof, over the box that the network's scaled inputs cannot leave."""
        return self._margin_for().certificate

    @property
    def penalties_(self) -> tuple[float, ...]:
        """The penalties that the loop tried. The last was certified."""
        return self._margin_for().penalties

    def _fit_margin(self, problem: Problem) -> CertifiedNetwork:
        hidden = HIDDEN[self.method] if self.hidden is None else self.hidden
        inputs = DenseInputs.fit(problem, ranks=True)
        declared = self._signs(self.monotone)
        signs = np.zeros(inputs.box.shape[1], dtype=int)
        signs[inputs.first_inputs[declared != 0]] = declared[declared != 0]
        training = Training(problem, inputs, hidden, signs)
        if self.method == "signs" and signs.any():
            training.constrain_signs()
        low, high = inputs.box
        penalties: list[float] = []
        for attempt in range(self.attempts):
            if self.method == "penalty" and signs.any():
                training.penalty = FIRST_PENALTY * 10**attempt
                penalties.append(training.penalty)
            training.run(self.learning_rate / (1 + attempt), self.max_rounds, self.patience)
            network = training.finished()
            certificate = certify(network, dict(enumerate(signs)), low, high, self.certify_seconds)
            if certificate:
                return CertifiedNetwork(inputs, network, certificate, tuple(penalties))
            if certificate.counterexample:
                training.suspect((certificate.counterexample.lower + certificate.counterexample.higher) / 2)
        raise NotCertified(
            f"The network is not certified monotone: the last of {self.attempts} certificates was "
            f"{certificate.status}. Use fewer hidden units, more attempts or seconds, or method='signs'.",
            certificate,
        )


@parameters
class MonotoneNetClassifier(Classifier, _MonotoneNet):
    """A network whose probability of the second class never moves against a direction in `monotone`.

    `method="signs"` constrains the weights, so that the proof is immediate. `method="penalty"` trains free
    weights under a penalty on wrong slopes, which grows tenfold until a certificate is found, and raises
    `NotCertified` if none is. Without `monotone` this is an ordinary feedforward network.
    """


@parameters
class MonotoneNetRegressor(Regressor, _MonotoneNet):
    """As `MonotoneNetClassifier`, for an amount."""
