"""Weights that skip from single values of a feature straight to the output.

Codes and popular amounts often depart from the curve around them, which a smooth network is slow to learn.
"""

from collections.abc import Sequence

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable.effects import Additive, Effect, Term
from secondline.models.interpretable.grid import Grid, Layout

SPIKE_SHARES, SPIKE_SIZES = np.array([0.01, 0.05, 0.2, 0.5, 0.95]), np.geomspace(0.03, 4, 8)
LEAST_SUPPORT = 3.0
"""The log-likelihood that a feature's spikes must gain over having none."""
NEWTON_STEPS, LONGEST_STEP = 3, 2.0


def refitted_spikes(
    grid: Grid, model: Additive, old: dict[Term, Effect], terms: Sequence[Term], rows: Ints
) -> dict[Term, Effect]:
    """By Newton steps, one feature after another. `model` includes the old spikes."""
    problem, places = grid.problem, grid.places(rows)
    margin, new = grid.margin(model, places), {}
    gradient, curvature = problem.derivatives(margin, rows)
    for term in terms:
        layout = Layout(grid, [term])
        spikes = layout.flatten([old[term].table]) if term in old else np.zeros(layout.size)
        counts = layout.totals(np.ones(len(rows)) * problem.repeats(rows), places).clip(2)
        for _ in range(NEWTON_STEPS):
            slope, weight = layout.totals(gradient, places), layout.totals(curvature, places)
            if problem.task.classifies:
                noise = layout.totals(curvature * problem.weights[rows] / problem.repeats(rows), places)
            else:
                # The larger of the pooled variance and the node's own, so that an outlier or two make no spike.
                own = layout.totals(gradient**2 / problem.repeats(rows), places) - slope**2 * (counts - 2) / counts**2
                noise = np.maximum(weight * problem.noise(gradient, curvature, rows), own)
            step = (_shrunk(weight * spikes - slope, weight, noise) - spikes).clip(-LONGEST_STEP, LONGEST_STEP)
            if not step.any():
                break
            spikes += step
            margin += layout.margin(step, places)
            gradient, curvature = problem.derivatives(margin, rows)
        if spikes.any():
            new[term] = layout.effects(spikes)[0]
    return new


def _shrunk(evidence: Floats, weight: Floats, noise: Floats) -> Floats:
    """Posterior means of `evidence / weight`, under the likeliest prior of the form "zero, or else normal"."""
    seen, means = (noise > 1e-12) & (weight > 1e-6), np.zeros(len(weight))
    estimates, errors = evidence[seen] / weight[seen], noise[seen] / weight[seen] ** 2
    shares, spreads = SPIKE_SHARES[:, None, None], SPIKE_SIZES[:, None] ** 2
    kept = spreads / (spreads + errors + 1e-12)
    if_real = np.log(shares) + (np.log1p(-kept) + kept * estimates**2 / errors) / 2
    either = np.logaddexp(if_real, np.log1p(-shares))
    support = either.sum(axis=-1)
    best = np.unravel_index(support.argmax(), support.shape)
    if support[best] > LEAST_SUPPORT:
        means[seen] = (np.exp(if_real - either) * kept * estimates)[best]
    return means
