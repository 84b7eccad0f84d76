"""Rank what counts against each declined applicant."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.errors import NotApplicable
from secondline.explain.budget import PREDICTIONS
from secondline.explain.players import Players, players_of
from secondline.explain.predictor import Predictor
from secondline.explain.shapley import Attribution, baseline_shap
from secondline.reasons.references import Reference, References
from secondline.reasons.typical import responsive

NONE = -1
PREDICTIONS_A_ROW = 2048
"""A budget for each row, so that an applicant's reasons do not depend on how many others are in the file."""
ROUNDING = 1e-7
"""Of the size of the scores: smaller contributions are none."""
STANDARD_ERRORS = 3
"""Kernel SHAP spreads its error over all players, so its contributions must be this far above zero to be a reason."""
PROBED_ROWS = 2000


@dataclass(frozen=True)
class Reasons:
    X: Floats
    """The declined rows."""
    reference: Reference
    players: Players
    attribution: Attribution
    against: Floats
    """By row and player: how much it counts against the applicant, and 0 where it does not."""
    most: int

    @property
    def names(self) -> list[str]:
        return list(self.players)

    @cached_property
    def _order(self) -> Ints:
        """One rank more than are given, with NONE where a row has run out."""
        order = np.argsort(-self.against, axis=1, kind="stable")[:, : self.most + 1]
        return np.where(np.take_along_axis(self.against, order, axis=1) > 0, order, NONE)

    @property
    def ranked(self) -> Ints:
        """By row and rank: the player, or NONE."""
        return self._order[:, : self.most]

    @cached_property
    def cited(self) -> Mask:
        """By row and player."""
        cited = np.zeros((len(self.X), len(self.players) + 1), dtype=bool)
        np.put_along_axis(cited, self.ranked, True, axis=1)
        return cited[:, :-1]

    @property
    def tied_at_the_cut(self) -> Ints:
        """For each row, a player that is left out though it cannot be told from the last reason, or NONE."""
        if self._order.shape[1] <= self.most:
            return np.full(len(self.X), NONE)
        pair = self._order[:, -2:]
        last, following = np.take_along_axis(self.against, pair, axis=1).T
        doubt = np.hypot(*np.take_along_axis(self.attribution.se, pair, axis=1).T) + ROUNDING * last
        return np.where(last - following <= doubt, pair[:, 1], NONE)


def require_decisions(case: Case) -> None:
    if case.decision.threshold is None:
        raise NotApplicable("Reasons for a decline need decision.threshold, the score past which one is declined.")
    if case.task.name == "multiclass":
        raise NotApplicable("Reasons for a decline need one score, and this model gives one for each class.")
    if case.model.cannot_predict:
        raise NotApplicable(case.model.cannot_predict)


class Reasoner:
    def __init__(self, case: Case, predictor: Predictor, seed: int, most_references: float = np.inf) -> None:
        self.decision, self.predictor, self.seed = case.decision, predictor, seed
        self.references = References(case, predictor, seed, most_references)
        self.players = players_of(predictor.schema, case.feature_groups)

    def reasons(
        self,
        declined: Floats,
        reference: Reference | str | int | Mapping[str, Any] | None = None,
        players: Players | None = None,
    ) -> Reasons:
        """Against the plan's reference unless another is given, and against all rows if the plan has none."""
        wanted = next(each for each in (reference, self.decision.reference, "all") if each is not None)
        chosen = wanted if isinstance(wanted, Reference) else self.references.of(wanted, declined)
        players = players or self.players
        trees = self.predictor.ensemble is not None
        attribution = baseline_shap(
            self.predictor,
            declined,
            chosen.rows,
            players=players,
            weights=chosen.weights,
            paired=chosen.paired,
            budget=max(PREDICTIONS_A_ROW * len(declined), PREDICTIONS if trees else 0),
            rng=np.random.default_rng(self.seed),
        )
        against = self.decision.against * attribution.values
        size = np.maximum(np.abs(attribution.output), np.abs(attribution.baseline))[:, None]
        real = against > ROUNDING * size
        if not (attribution.exact or trees):
            real &= (against > STANDARD_ERRORS * attribution.se) & self._able_to_matter(declined, chosen, players)
        return Reasons(declined, chosen, players, attribution, np.where(real, against, 0), self.decision.most_reasons)

    def _able_to_matter(self, X: Floats, reference: Reference, players: Players) -> Mask:
        """Sampling error must not make a reason of an input that the model ignores, or that equals the reference."""
        rng, population = np.random.default_rng(self.seed), self.references.X
        probed = [each[rng.permutation(len(each))[:PROBED_ROWS]] for each in (population, X)]
        able = np.broadcast_to(responsive(self.predictor, np.vstack(probed), rng), X.shape)
        if not reference.population:
            able = able & (reference.rows != X) & ~(np.isnan(X) & np.isnan(reference.rows))
        return np.column_stack([able[:, list(columns)].any(axis=1) for columns in players.values()])
