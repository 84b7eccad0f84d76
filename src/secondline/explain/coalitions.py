"""Baseline Shapley values of any model, from its outputs on rows that mix a row with a reference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.explain.budget import spread_evenly
from secondline.explain.held import BATCH_CELLS
from secondline.explain.perceptron import Perceptron
from secondline.explain.predictor import Predictor
from secondline.stats.by_group import rows_by_group

ADDITIVE_WITHIN = 2e-6
"""Of the largest output: the rounding of a model that computes in float32."""
ROWS_OF_A_FIRST_TRY = 50
ANCHORS, ANCHOR_EFFORT = 4, 40
"""References that are also explained, with up to so many times the coalitions."""


@dataclass(frozen=True)
class Game:
    """Rows to explain, and references: one for each row where `shares` is None, else a weighted set."""

    predictor: Predictor
    X: Floats
    reference: Floats
    shares: Floats | None
    player_of: Ints
    """For each column."""

    @property
    def players(self) -> int:
        return int(self.player_of.max()) + 1

    def outputs(self, coalitions: Mask, references: Ints | None) -> Iterator[tuple[slice, Floats]]:
        """For batches of rows, the output (rows, coalitions) when only the coalition keeps the row's values.

        `references` names each coalition's reference, unless each row has its own.
        """
        keeps = coalitions[:, self.player_of].T[:, None, :]
        step = max(1, BATCH_CELLS // keeps.size)
        for start in range(0, len(self.X), step):
            rows = slice(start, start + step)
            other = self.reference[rows].T[:, :, None] if references is None else self.reference[references].T[:, None]
            mixed = np.where(keeps, self.X[rows].T[:, :, None], other)
            yield rows, self.predictor.output(mixed.reshape(len(mixed), -1).T).reshape(mixed.shape[1:])


def if_additive(game: Game, rng: np.random.Generator) -> Floats | None:
    """The values, if the model is a sum of one term a player on the rows, the references and mixtures of them."""
    network = game.predictor.perceptron
    of_both = _by_weights(game, network) if network and network.is_sum(game.predictor.link) else _by_trial(game, rng)
    if of_both is None:
        return None
    of_rows, of_references = of_both
    return of_rows - (of_references if game.shares is None else game.shares @ of_references)


def _by_weights(game: Game, linear: Perceptron) -> tuple[Floats, Floats]:
    """Each player's term for the rows, and for the references."""
    both, members = np.vstack([game.X, game.reference]), rows_by_group(game.player_of)
    terms = [game.predictor.of_scores(linear.first.part(columns.tolist(), both[:, columns])) for _, columns in members]
    of_rows, of_references = np.split(np.column_stack(terms), [len(game.X)])
    return of_rows, of_references


def _by_trial(game: Game, rng: np.random.Generator) -> tuple[Floats, Floats] | None:
    anchor = game.reference[:1]
    of_anchor = game.predictor.output(anchor)

    def terms(rows: Floats) -> Floats | None:
        found = _alone(replace(game, X=rows, reference=anchor, shares=np.ones(1))) - of_anchor
        return found if _agree(of_anchor + found.sum(axis=1), game.predictor.output(rows)) else None

    if terms(game.X[:ROWS_OF_A_FIRST_TRY]) is None:
        return None
    if (of_rows := terms(game.X)) is None or (of_references := terms(game.reference)) is None:
        return None
    # Interactions could cancel in the totals, but hardly in random mixtures as well.
    rows = np.resize(np.arange(len(game.X)), max(len(game.X), len(game.reference), 500))
    others = rows if game.shares is None else np.resize(rng.permutation(len(game.reference)), len(rows))
    keeps = rng.random((len(rows), game.players)) < 0.5
    mixed = game.predictor.output(np.where(keeps[:, game.player_of], game.X[rows], game.reference[others]))
    if not _agree(of_anchor + np.where(keeps, of_rows[rows], of_references[others]).sum(1), mixed):
        return None
    return of_rows, of_references


def _alone(game: Game) -> Floats:
    """The output (rows, players) when the one reference takes just that player's values from the row."""
    if game.predictor.perceptron is None:
        return np.vstack(
            [each for _, each in game.outputs(np.eye(game.players, dtype=bool), np.zeros(game.players, int))]
        )
    held, members = game.predictor.hold(game.reference), rows_by_group(game.player_of)
    return np.hstack(list(held.outputs((columns.tolist(), game.X[:, None, columns]) for _, columns in members)))


def enumerated(game: Game) -> Floats:
    """From the definition, over every coalition and reference."""
    count = game.players
    coalitions = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    size = coalitions.sum(axis=1, keepdims=True)
    weight = np.array([1 / (count * comb(count - 1, others)) for others in range(count)] + [0.0])
    gain = np.where(coalitions, weight[size - 1], -weight[size])
    values = np.zeros((len(game.X), count))
    shares = np.ones(1) if game.shares is None else game.shares
    step = max(1, BATCH_CELLS // (len(coalitions) * game.X.shape[1]))
    for start in range(0, len(shares), step):
        batch = np.arange(len(shares))[start : start + step]
        references = None if game.shares is None else np.repeat(batch, len(coalitions))
        gains = np.kron(shares[batch, None], gain)
        for rows, outputs in game.outputs(np.tile(coalitions, (len(batch), 1)), references):
            values[rows] += outputs @ gains
    return values


def sampled(
    game: Game, output: Floats, of_references: Floats, pairs: int, rng: np.random.Generator, anchored: bool = True
) -> tuple[Floats, Floats]:
    """Kernel SHAP with each coalition paired with its complement, and its standard errors.

    Each pair draws one reference. All rows share the pairs, so one matrix solves every regression. They
    share most of the references' noise too, which is measured on a few anchor rows and taken off.
    """
    count = game.players
    sizes = np.arange(1, count)
    size = sizes[spread_evenly(1 / (sizes * (count - sizes)), pairs, rng)]
    coalitions = rng.permuted(np.arange(count) < size[:, None], axis=1)
    drawn = None if game.shares is None else spread_evenly(game.shares, pairs, rng)
    centred = coalitions - size[:, None] / count
    solve = np.linalg.pinv(centred.T @ centred, rcond=1e-10, hermitian=True) @ centred.T
    unexplained = np.maximum(1 - np.einsum("ij,ji->i", centred, solve), 1e-6)
    values, se = np.empty((2, len(game.X), count))
    references = None if drawn is None else np.tile(drawn, 2)

    def responses(played: Game, its_output: Floats) -> Iterator[tuple[slice, Floats]]:
        for rows, outputs in played.outputs(np.vstack([coalitions, ~coalitions]), references):
            difference = its_output[rows, None] - (of_references[rows, None] if drawn is None else of_references[drawn])
            yield rows, (outputs[:, :pairs] - outputs[:, pairs:]) / 2 - (size / count - 0.5) * difference

    noise, of_noise = np.zeros(pairs), np.zeros(count)
    if anchored and game.shares is not None and len(game.shares) > 1:
        chosen = spread_evenly(game.shares, ANCHORS, rng)
        anchors, of_anchors = replace(game, X=game.reference[chosen]), of_references[chosen]
        many = max(4 * pairs, min(ANCHOR_EFFORT * pairs, 2 * BATCH_CELLS // count))
        precise, doubt = sampled(anchors, of_anchors, of_references, many, rng, anchored=False)
        of_noise = doubt.mean(axis=0) ** 2
        noise = (np.vstack([each for _, each in responses(anchors, of_anchors)]) - precise @ centred.T).mean(axis=0)
    for rows, beyond_equal in responses(game, output):
        beyond_equal -= noise
        values[rows] = beyond_equal @ solve.T
        se[rows] = np.sqrt((beyond_equal - values[rows] @ centred.T) ** 2 / unexplained @ solve.T**2 + of_noise)
    baseline = of_references if game.shares is None else game.shares @ of_references
    return values + (output - baseline)[:, None] / count, se


def _agree(expected: Floats, found: Floats) -> bool:
    rounding = ADDITIVE_WITHIN * np.abs(found).max()
    # A large constant must not hide an interaction, so the spread of the outputs sets a limit too.
    return bool(np.abs(expected - found).max() <= min(rounding, max(1e-4 * np.ptp(found), 1e-6 * rounding)))
