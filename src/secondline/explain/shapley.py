"""Baseline SHAP (Sundararajan and Najmi 2019): the difference between a row and a reference, shared out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.schema import Schema
from secondline.core.words import counted
from secondline.explain import coalitions
from secondline.explain.association import mid_ranks
from secondline.explain.budget import PREDICTIONS, shares_of, spread_evenly
from secondline.explain.coalitions import Game
from secondline.explain.players import Players, players_of
from secondline.explain.predictor import Predictor
from secondline.explain.tables import stacked

if TYPE_CHECKING:
    from secondline.trees.shapley import TreeGame

PAIRS = 512
"""Kernel SHAP draws this many coalitions, and their complements, beyond two for each player."""
MOST_ENUMERATED_PLAYERS = 16
ENGINE_STEPS_A_PREDICTION = 5000
"""Turns a budget of predictions into one of the engine's steps."""
REFERENCE_BATCHES, MOST_SAMPLED_REFERENCES = 16, 10_000
FEWEST_EXACT_ROWS = 2000


@dataclass(frozen=True)
class Attribution:
    """One line a row and one column a player. Each line adds up to `output - baseline`."""

    values: Floats
    se: Floats
    """Zero where the values are exact."""
    output: Floats
    baseline: Floats
    exact: bool
    method: str

    def of_row(self, row: int) -> "Attribution":
        values, se, output, baseline = (each[[row]] for each in (self.values, self.se, self.output, self.baseline))
        return Attribution(values, se, output, baseline, self.exact, self.method)

    def table(self, schema: Schema, players: Players, X: Floats) -> pd.DataFrame:
        """One line for each row and player. A lone column has its value as `label`, and a number its `rank` in X."""
        parts = []
        for place, (name, columns) in enumerate(players.items()):
            column, own = schema[columns[0]], X[:, columns[0]]
            distinct, which = np.unique(own, return_inverse=True)
            alone = len(columns) == 1
            label = np.array([column.spell(value) for value in distinct.tolist()], object)[which] if alone else ""
            rank = mid_ranks(column, own, shares_of(None, len(X))) if alone and not column.categorical else np.nan
            cells = {"row": np.arange(len(X)), "feature": name, "label": label, "rank": rank}
            parts.append(
                cells | {"contribution": self.values[:, place], "se": self.se[:, place], "baseline": self.baseline}
            )
        return stacked(parts, list(parts[0])).sort_values("row", kind="stable", ignore_index=True)


def baseline_shap(
    predictor: Predictor,
    X: Floats,
    reference: Floats,
    *,
    players: Players | None = None,
    weights: Floats | None = None,
    paired: bool = False,
    pairs: int = PAIRS,
    budget: float = PREDICTIONS,
    rng: np.random.Generator | None = None,
) -> Attribution:
    """Averaged over the lines of `reference` with their `weights` or, if `paired`, each row against its own.

    Values are exact for trees, additive models and few players, as far as the budget allows.
    """
    player_of = np.full(X.shape[1], -1)
    for player, columns in enumerate((players_of(predictor.schema) if players is None else players).values()):
        player_of[list(columns)] = player
    if (player_of < 0).any():
        raise ValueError("Every column must belong to a player.")
    reference = np.atleast_2d(reference)
    shares = None if paired else shares_of(weights, len(reference))
    game = Game(predictor, X, reference, shares, player_of)
    if not len(X):
        nothing = np.empty((0, game.players))
        return Attribution(nothing, nothing, np.empty(0), np.empty(0), True, "no rows")
    trees = _tree_game(game)
    output, of_references = trees.outputs() if trees else predictor.output(X), predictor.output(reference)
    baseline = of_references if shares is None else np.full(len(X), shares @ of_references)
    rng = rng or np.random.default_rng(0)
    solved = _on_trees(game, trees, budget, rng) if trees and trees.playable else None
    values, se, method = solved or _in_general(game, output, of_references, pairs, budget, rng)
    if se is not None or solved is None:
        # What sampled references or a model's rounding leave over goes to the least sure players, or the largest.
        doubt = np.abs(values) if se is None else se**2
        leftover = (output - baseline - values.sum(axis=1)) / np.maximum(doubt.sum(axis=1), 1e-100)
        values += doubt * leftover[:, None]
    return Attribution(values, np.zeros(values.shape) if se is None else se, output, baseline, se is None, method)


def affordable_row_count(predictor: Predictor, players: int, budget: float) -> int:
    """How many rows can be explained against many references within a budget of predictions."""
    if predictor.ensemble is None:
        return int(budget / (2 * (2 * players + PAIRS)))
    from secondline.trees.shapley import rows_against_each_other, steps_a_pair

    steps = budget * ENGINE_STEPS_A_PREDICTION
    # Fewer rows with exact values say more than many against a few references, whose noise they all share.
    exactly = rows_against_each_other(predictor.ensemble, players, steps)
    return (
        exactly if exactly >= FEWEST_EXACT_ROWS else int(steps / REFERENCE_BATCHES / steps_a_pair(predictor.ensemble))
    )


def _tree_game(game: Game) -> "TreeGame | None":
    if game.predictor.ensemble is None:
        return None
    from secondline.trees.shapley import TreeGame

    return TreeGame(game.predictor.ensemble, game.X, game.player_of)


def _on_trees(
    game: Game, trees: "TreeGame", budget: float, rng: np.random.Generator
) -> tuple[Floats, Floats | None, str]:
    if game.shares is None:
        return trees.against_own(game.reference), None, "exact, from the trees"
    steps = budget * ENGINE_STEPS_A_PREDICTION
    if len(game.reference) <= 2 * REFERENCE_BATCHES or trees.steps(len(game.reference)) <= steps:
        return trees.against(game.reference, game.shares), None, "exact, from the trees"
    # Small batches show the spread. The rest of the budget goes to one large one, which costs less a reference.
    small = max(1, trees.affordable_references(steps / 4 / REFERENCE_BATCHES, MOST_SAMPLED_REFERENCES // 100))
    large = trees.affordable_references(steps - REFERENCE_BATCHES * trees.steps(small), MOST_SAMPLED_REFERENCES)
    drawn = spread_evenly(game.shares, small * REFERENCE_BATCHES + large, rng)
    mean, squares = np.zeros((2, len(game.X), game.players))
    for batch in drawn[large:].reshape(REFERENCE_BATCHES, small):
        values = trees.against(game.reference[batch], shares_of(None, small))
        mean, squares = mean + values / REFERENCE_BATCHES, squares + values**2 / REFERENCE_BATCHES
    part = 1 - large / len(drawn)
    se = np.sqrt(np.maximum(squares - mean**2, 0) / (REFERENCE_BATCHES - 1) * part)
    if large:
        mean = part * mean + (1 - part) * trees.against(game.reference[drawn[:large]], shares_of(None, large))
    return mean, se, f"from the trees, against {counted(len(drawn), 'sampled reference')}"


def _in_general(
    game: Game, output: Floats, of_references: Floats, pairs: int, budget: float, rng: np.random.Generator
) -> tuple[Floats, Floats | None, str]:
    if (values := coalitions.if_additive(game, rng)) is not None:
        return values, None, "exact, since the model is additive"
    pairs = 2 * game.players + pairs
    each_row = 2**game.players * (1 if game.shares is None else len(game.shares))
    few = game.players <= MOST_ENUMERATED_PLAYERS and each_row * len(game.X) <= budget
    if few or each_row <= 2 * pairs or game.players == 1:
        return coalitions.enumerated(game), None, "exact, over all coalitions"
    values, se = coalitions.sampled(game, output, of_references, pairs, rng)
    return values, se, f"Kernel SHAP on {counted(2 * pairs, 'coalition')}"
