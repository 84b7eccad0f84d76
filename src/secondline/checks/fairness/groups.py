"""The protected groups in the test rows, and who among them is accepted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.case.decision import Decision
from secondline.checks.fairness.partition import FOUR_FIFTHS, Group, Partition
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, Ints, Mask, draw_rows
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.result import Claim
from secondline.core.settings import Settings
from secondline.core.words import counted, number
from secondline.stats.binning import Bins, quantiles
from secondline.stats.by_group import rows_by_group

UNKNOWN = "(unknown)"
MOST_LEVELS, MOST_VALUES, BANDS = 20, 8, 4
MOST_CELLS, MOST_INTERSECTIONS = 24, 10
SMALLEST_REFERENCE = 0.02
"""The least share of rows for a reference that the data chooses: a tiny group is often best by luck."""
DECISIVE = 0.001


class GroupSettings(Settings):
    bands: dict[str, tuple[float, ...]] = {}
    """For a numeric attribute, the highest value of each band but the last. By default, quartiles."""
    reference: dict[str, str] = {}
    """For an attribute, the group that others are compared with. By default the one accepted most."""
    intersections: bool = True
    """Whether to examine attributes in twos and threes as well."""
    fewest_rows: int = Field(20, ge=2)
    """Smaller groups are listed with their size alone."""
    most_crossed_rows: int = Field(1_000_000, ge=100)
    """Intersections are examined on this many random test rows at most. Single attributes use all."""


@dataclass(frozen=True)
class Groups:
    partitions: list[Partition]
    """The single attributes first."""
    decision: Decision
    """The plan's or, without a threshold, one that accepts the better half."""
    supposed: bool
    accepted: Mask
    notes: list[str]
    limits: list[str]
    """Sentences on the intersections that are left out."""

    @property
    def singles(self) -> list[Partition]:
        return [each for each in self.partitions if each.single]

    def disparate(self, partition: Partition) -> bool:
        """Whether its gap is wide and beyond doubt."""
        worst = partition.worst
        return bool(worst and worst.ratio.value < FOUR_FIFTHS and worst.p_value * len(self.partitions) < DECISIVE)

    def claim_on(self, partition: Partition) -> Claim:
        """A cause is alleged only along with the disparity, so it adds nothing to the false alarms."""
        return "defect" if self.disparate(partition) else "observation"


def has_protected(case: Case) -> None:
    if not case.roles.protected:
        raise NotApplicable("No column is named as protected (data.protected).")


def has_a_better_side(case: Case) -> None:
    if case.task.name == "multiclass":
        raise NotApplicable("With several classes, no score is better or worse for the applicant.")


def cut_accepting(case: Case, share: float) -> Decision:
    """The decision that accepts about this share of the test rows. Ties go where they leave both outcomes."""
    risk = case.decision.against * case.predictions["test"]
    cut = quantiles(risk, np.array([share]), case.test.weights)[0]
    if cut == risk.max() and cut > risk.min():
        cut = risk[risk < cut].max()
    return case.decision.model_copy(update={"threshold": float(case.decision.against * cut)})


def measure(context: Context[GroupSettings]) -> Groups:
    case, settings, notes, limits = context.case, context.settings, [], []
    decision, supposed = case.decision, case.decision.threshold is None
    if case.task.name == "multiclass":
        accepted = np.ones(len(case.test), dtype=bool)
    else:
        if supposed:
            decision = cut_accepting(case, 0.5)
            side = "up to" if decision.high_score == "bad" else "from"
            notes.append(
                f"No decision.threshold is given, so the better half of the scores, {side} "
                f"{number(decision.threshold or 0)}, counts as accepted."
            )
        accepted = ~decision.declines(case.predictions["test"])
    names = list(dict.fromkeys(case.roles.protected))
    coded = {name: _coded(case, name, settings) for name in names}
    crossed = [each for size in (2, 3) for each in combinations(names, size)] if settings.intersections else []
    if len(crossed) > MOST_INTERSECTIONS:
        limits.append(f"Only the first {MOST_INTERSECTIONS} of {len(crossed):,} intersections are examined.")
    every = some = np.arange(len(case.test))
    if crossed and len(every) > (most := settings.most_crossed_rows):
        some = draw_rows(every, most, context.rng("rows"))
        limits.append(f"Intersections rest on {most:,} random test rows, and their intervals allow for that.")
    partitions = []
    for attributes in [*((name,) for name in names), *crossed[:MOST_INTERSECTIONS]]:
        rows = every if len(attributes) == 1 else some
        groups = _groups(case, rows, {name: coded[name] for name in attributes}, settings.fewest_rows)
        stated = [settings.reference[name] for name in attributes if name in settings.reference]
        wanted = _label(attributes, stated) if len(stated) == len(attributes) else None
        if len(groups) > MOST_CELLS:
            largest = sorted(groups, key=lambda group: (group.label != wanted, -len(group.rows)))[:MOST_CELLS]
            left = counted(len(rows) - sum(len(group.rows) for group in largest), "row")
            limits.append(f"{' × '.join(attributes)} keeps its {MOST_CELLS} largest groups, which leaves out {left}.")
            groups = [group for group in groups if group in largest]
        reference = next((g for g in groups if g.label == wanted), None) or _most_accepted(groups, accepted)
        partitions.append(Partition(attributes, groups, reference, accepted))
    return Groups(partitions, decision, supposed, accepted, notes, limits)


def _coded(case: Case, name: str, settings: GroupSettings) -> tuple[Ints, list[str]]:
    """Each test row's group, and the labels. The last is the unknown group."""
    column, values = case.schema[name], case.test.column(name)
    # Bands come from the training rows where there are any, so that they stay the same from month to month.
    basis = case.train if case.has_train and not column.categorical else case.test
    known: Floats = basis.column(name)
    if name in settings.bands:
        bins = Bins(column, np.array(settings.bands[name]))
    elif column.categorical:
        bins = Bins.fit(column, values, MOST_LEVELS)
    elif len(every := np.union1d(known[column.measured(known)], values[column.measured(values)])) <= MOST_VALUES:
        bins = Bins(column, every, single_valued=len(every) > 0)
    else:
        bins = Bins.fit(column, known, BANDS, basis.weights)
    labels = bins.labels[: bins.ordinary]
    if name in case.private:
        labels = [f"group {k + 1}" for k in range(len(labels))]
    return np.minimum(bins.assign(values), bins.ordinary), [*labels, UNKNOWN]


def _label(attributes: Sequence[str], parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else ", ".join(map(" ".join, zip(attributes, parts, strict=True)))


def _groups(case: Case, among: Ints, by_name: dict[str, tuple[Ints, list[str]]], fewest: int) -> list[Group]:
    coded = list(by_name.values())
    shape = [len(labels) for _, labels in coded]
    groups = []
    for cell, inside in rows_by_group(np.ravel_multi_index([codes[among] for codes, _ in coded], shape)):
        rows = among[inside]
        parts = [labels[k] for (_, labels), k in zip(coded, np.unravel_index(cell, shape), strict=True)]
        design = case.test.design.take(rows)
        enough = design.effective_size >= fewest - 1e-9
        groups.append(Group(_label(list(by_name), parts), rows, design, UNKNOWN not in parts, enough))
    return groups


def _most_accepted(groups: list[Group], accepted: Mask) -> Group:
    least = SMALLEST_REFERENCE * sum(group.design.weights.sum() for group in groups)

    def merit(group: Group) -> tuple[bool, bool, bool, float, int]:
        large = group.design.weights.sum() >= least
        return group.known, group.comparable, large, round(group.rate(accepted).value, 12), len(group.rows)

    return max(groups, key=merit)


def _fit_the_case(case: Case, settings: GroupSettings) -> None:
    place, protected = "checks: fairness.groups", case.roles.protected
    for name in [*settings.bands, *settings.reference]:
        if name not in protected:
            raise BadInput(f"{place}: '{name}' is not a protected column.{nearest(name, protected)}")
    for name, cuts in settings.bands.items():
        if case.schema[name].kind != "numeric" or not cuts or not all(low < high for low, high in pairwise(cuts)):
            raise BadInput(f"{place}: bands: {name} must hold numbers, and its bands must rise.")
    for name, label in settings.reference.items():
        codes, labels = _coded(case, name, settings)
        present = [labels[code] for code in np.sort(pd.unique(codes))]
        if label not in present:
            raise BadInput(f"{place}: reference: {name} has no group '{label}'. Choose from: {'; '.join(present)}.")


GROUPS: Resource[Groups] = Resource(
    name="fairness.groups",
    measure=measure,
    settings=GroupSettings,
    requires=[has_protected],
    validate=_fit_the_case,
)
