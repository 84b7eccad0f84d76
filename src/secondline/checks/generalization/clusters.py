"""Hold out each cluster of rows in turn."""

import warnings

import numpy as np
from pydantic import Field

from secondline.checks import requirements
from secondline.checks.generalization.holdouts import (
    FEWEST_SCORED,
    HoldOut,
    HoldOutSettings,
    Study,
    is_graded,
    large_enough,
    sampled,
    shuffled,
)
from secondline.checks.generalization.study_check import study_check
from secondline.checks.shared.geometry import GEOMETRY, Geometry
from secondline.checks.step import Context
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.words import listed, percent
from secondline.data.sample import Sample
from secondline.stats.embedding import Axis

CLUSTERED_ROWS = 10_000
ENVELOPE = 0.01
"""The other rows' envelope leaves out this share of them at each end."""
MOST_TRAITS = 3
LEAST_WEIGHT = 0.1
VALLEY = 0.6
"""A cluster is distinct when rows are at most this dense halfway to its neighbour, against the thinner centre."""


class ClusterSettings(HoldOutSettings):
    clusters: int = Field(5, ge=2, le=30)
    """How many k-means looks for."""


def design(context: Context[ClusterSettings]) -> Study:
    case, geometry = context.case, context.need(GEOMETRY)
    notes = [f"Clusters are k-means on the leading inputs, weighted by influence: {listed(geometry.leading.names)}."]
    pool, scored = sampled(context, case.train, notes), sampled(context, case.test, notes)
    points = geometry.points(pool)
    # Otherwise k-means would as soon halve an input that hardly matters as part rows that the model tells apart.
    stretch = np.sqrt(geometry.influence.clip(min=LEAST_WEIGHT))[[axis.position for axis in geometry.embedding.axes]]
    of_pool, of_scored = _clusters(context, points * stretch, geometry.points(scored) * stretch)
    # No model can know a level of a flag or category that it never saw, so only a gap in numbers counts.
    ordered = [axis.code is None and is_graded(axis.column, pool) for axis in geometry.embedding.axes]
    holdouts: list[HoldOut] = []
    for label in np.argsort(-np.bincount(of_pool), kind="stable")[: len(np.unique(of_pool))]:
        members = of_pool == label
        if members.all():
            continue
        features, traits = _traits(geometry, pool, points, members)
        outside = _share_outside(points[members], points[~members])
        share = float(pool.design.shares[members].sum())
        distinct = _stands_apart((points * stretch)[:, ordered], of_pool, label)
        kind = "extrapolation" if outside >= 0.5 else "interpolation"
        holdouts.append(
            HoldOut(
                f"Cluster {len(holdouts) + 1} ({kind})",
                f"in a cluster with {traits} ({percent(share)} of all, {'outside' if outside >= 0.5 else 'among'} "
                "the others)",
                features,
                np.flatnonzero(~members),
                of_scored == label,
                details={"kind": kind, "share": share, "marked_by": traits, "distinct": distinct},
                alleges=distinct and share < 0.5,
            )
        )
    kept = large_enough(holdouts, "cluster")
    if len(kept) < len(holdouts):
        notes.append(f"Clusters with fewer than {FEWEST_SCORED} test rows are not held out.")
    return Study(pool, scored, kept, [shuffled(pool, context.rng("random"))], notes)


def _clusters(context: Context[ClusterSettings], points: Floats, others: Floats) -> tuple[Ints, Ints]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    chosen = context.rng("clustered").permutation(len(points))[:CLUSTERED_ROWS]
    means = KMeans(min(context.settings.clusters, len(chosen)), n_init=5, random_state=context.seed("k-means"))
    # One thread, since the order of its sums depends on their number. It warns when rows are too alike.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        means.fit(points[chosen])
        return means.predict(points), means.predict(others)


def _share_outside(members: Floats, others: Floats) -> float:
    """The share beyond the others on some input, or along the line between the two centres."""
    direction = members.mean(axis=0) - others.mean(axis=0)
    low, high = others.min(axis=0), others.max(axis=0)
    beyond = members @ direction > np.quantile(others @ direction, 1 - ENVELOPE)
    return float((beyond | ((members < low) | (members > high)).any(axis=1)).mean())


def _stands_apart(points: Floats, labels: Ints, label: int) -> bool:
    """K-means also slices one cloud, and no real data is likely to lack just such a slice."""
    centres = {each: points[labels == each].mean(axis=0) for each in np.unique(labels)}
    own = centres.pop(label)
    neighbour = min(centres, key=lambda each: float(np.linalg.norm(centres[each] - own)))
    line = centres[neighbour] - own
    if not line.any():
        return False
    along = (points[np.isin(labels, [label, neighbour])] - own) @ line / (line @ line)
    here, between, there = (int((np.abs(along - place) < 0.2).sum()) for place in (0, 0.5, 1))
    return between <= VALLEY * min(here, there)


def _traits(geometry: Geometry, pool: Sample, points: Floats, members: Mask) -> tuple[tuple[str, ...], str]:
    """The inputs that set a cluster apart, and how."""
    gaps = points[members].mean(axis=0) - points[~members].mean(axis=0)
    strength = np.abs(gaps) / np.maximum(points.std(axis=0), 0.25)
    X, traits = pool.matrix(geometry.leading), dict[str, str]()
    # Of two equally strong axes of one category, the level that the cluster has reads better.
    for k in np.argsort(-strength * np.where(gaps > 0, 1.001, 1), kind="stable"):
        axis = geometry.embedding.axes[k]
        if strength[k] >= 0.6 * strength.max() and len(traits) < MOST_TRAITS:
            traits.setdefault(axis.column.name, _trait(axis, X[members, axis.position], gaps[k] > 0))
    return tuple(traits), listed(traits.values())


def _trait(axis: Axis, values: Floats, more: bool) -> str:
    column = axis.column
    if axis.code is not None:
        return f"{column.name} {'mostly' if more else 'seldom'} {column.spell(axis.code)}"
    measured = np.sort(values[column.measured(values)])
    typical = measured[len(measured) // 2] if len(measured) else np.nan
    if np.mean(values == typical) > 0.5 or not len(measured):
        return f"{column.name} mostly {column.spell(typical)}"
    return f"{'high' if more else 'low'} {column.name} near {column.spell(typical)}"


CHECK = study_check(
    "clusters",
    design,
    what="cluster",
    title="Cluster hold-outs",
    about=(
        "How would the model do on a kind of row that it had never seen? Each cluster is left out of a refit, "
        "and its test rows are scored beside a refit that lacks as many rows at random. A cluster that is bad "
        "either way is only noisier. A failure is a defect when the cluster stands apart and a benchmark copes."
    ),
    order=10,
    settings=ClusterSettings,
    requires=[requirements.outcomes],
    needs=[GEOMETRY],
)
