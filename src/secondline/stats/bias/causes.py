"""Gather a search's terms into causes, and measure on other rows what correcting each would gain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.bias.boxes import Box, BoxSearch, as_region, inside
from secondline.stats.bias.fit import Fit
from secondline.stats.bias.grid import by_row
from secondline.stats.bias.search import Search
from secondline.stats.regions import Region

LARGEST_REGION = 0.25
"""A box that holds more of the rows is described as an interaction."""
WORST_SHARE, MOSTLY = 0.2, 0.75
PART_OF_WHOLE = 5.0
"""A plain effect may be this many times the size of an interaction and still be part of it."""


@dataclass(frozen=True)
class Cause:
    features: tuple[str, ...]
    form: str
    """Of its largest term; `region` where one small box is the whole of it."""
    p_value: float
    saved: Floats
    """Each row's fall in loss, under a correction fitted to other rows."""
    worst: Region
    worst_rows: Mask
    rival: tuple[str, ...]


@dataclass(frozen=True)
class Diagnosis:
    causes: list[Cause]
    correction: Floats
    """For each row, the scale and the causes that matter together, fitted to other rows."""
    saved: Floats
    """Each row's fall in loss under every term, however small."""
    rescaled: bool
    """Whether the predictions' own scale needed correcting."""


def diagnose(search: Search, folds: Ints, matters: float) -> Diagnosis:
    """A cause matters if it removes this share of the loss."""
    problem, kept = search.problem, search.kept
    blocks = [_found_elsewhere(search, k) for k in range(len(kept))]

    def fitted(members: Sequence[int]) -> Fit:
        return Fit(problem, [blocks[k] for k in members])

    def loss(fit: Fit) -> Floats:
        return problem.loss(problem.margin + fit.held_out(folds))

    level_only, joint = loss(fitted([])), loss(fitted(range(len(kept))))
    own, scale = problem.loss(problem.margin), [k for k, trial in enumerate(kept) if not trial.term.positions]
    causes, corrected = [], list(scale)
    for members in grouped(search):
        piece = np.sum([search.fit.piece(k) for k in members], axis=0)
        alone = fitted(members)
        # Shrinking a noisy model also shrinks its real effects, which then seem to be missed. So a cause must
        # help the model as it is, in the same direction, and also once everything else is corrected.
        agrees = np.cov(piece, alone.margin - problem.margin, aweights=alone.information)[0, 1] > 0
        savings = [(level_only - loss(alone)) * agrees]
        if len(members) < len(kept):
            savings.append(loss(fitted([k for k in range(len(kept)) if k not in members])) - joint)
        causes.append(_cause(search, members, alone, min(savings, key=lambda saved: problem.weights @ saved)))
        corrected += members if problem.weights @ causes[-1].saved >= matters * (problem.weights @ own) else []
    causes.sort(key=lambda cause: -(problem.weights @ cause.saved))
    return Diagnosis(causes, fitted(corrected).held_out(folds), own - joint, bool(scale))


def near_misses(search: Search, folds: Ints, count: int) -> list[tuple[tuple[str, ...], float, Floats]]:
    """The sets of columns that came closest in the first round, with their p-values and each row's saving."""
    problem, names = search.problem, search.grid.schema.names
    best = {trial.term.positions: trial for trial in reversed(search.closest)}
    before = problem.loss(problem.margin + Fit(problem).held_out(folds))
    return [
        (
            tuple(names[position] for position in trial.term.positions),
            trial.p_value,
            before - problem.loss(problem.margin + Fit(problem, [trial.columns]).held_out(folds)),
        )
        for trial in sorted(best.values(), key=lambda trial: trial.log_p)[:count]
    ]


def grouped(search: Search) -> list[list[int]]:
    """Positions in `search.kept`, by cause, the largest first. The first term has the cause's columns."""
    by_columns: dict[tuple[int, ...], list[int]] = {}
    for k in sorted(range(len(search.kept)), key=lambda k: -search.kept[k].gain):
        if positions := search.kept[k].term.positions:
            by_columns.setdefault(positions, []).append(k)
    gains = {positions: sum(search.kept[k].gain for k in members) for positions, members in by_columns.items()}
    for triple in [each for each in by_columns if len(each) == 3]:
        # What a rough fit of a larger interaction leaves over is no cause of its own.
        if pairs := [
            each for each in gains if len(each) == 2 and {*each} < {*triple} and gains[each] > 2 * gains[triple]
        ]:
            by_columns[pairs[0]] += by_columns.pop(triple)
    groups: dict[tuple[int, ...], list[int]] = {}
    for positions, members in sorted(by_columns.items(), key=lambda each: -len(each[0])):
        wider = (each for each in groups if set(positions) < set(each))
        whole = next((each for each in wider if _is_part(search, members, by_columns[each])), positions)
        groups.setdefault(whole, []).extend(members)
    return sorted(groups.values(), key=lambda members: -sum(search.kept[k].gain for k in members))


def p_value_of(search: Search, members: list[int]) -> float:
    """A cause is proved by any term on its columns, even one that a better term has since replaced."""
    positions = set(search.kept[members[0]].term.positions)
    return min(each.p_value for each in search.entered if set() < set(each.term.positions) <= positions)


def _is_part(search: Search, part: list[int], whole: list[int]) -> bool:
    """A product g(a)·h(b) brings with it an effect of `a` in the shape of g. Another shape is another cause."""
    own, theirs = (sum(search.kept[k].gain for k in members) for members in (part, whole))
    positions = search.kept[whole[0]].term.positions
    plain = sum(search.kept[k].verdict.df for k in part) <= 2
    largest = theirs * (PART_OF_WHOLE if plain else 1)
    if own > largest or own < theirs / PART_OF_WHOLE or len(positions) > 2:
        return own <= largest
    first = search.kept[part[0]].term.positions[0]
    second = next(each for each in positions if each != first)
    across, down = search.grid.shapes[first].shares, search.grid.shapes[second].shares
    cells = np.zeros((len(across) * len(down), len(search.grid)), dtype=np.int16)
    cells[:, first], cells[:, second] = np.divmod(np.arange(len(cells)), len(down))

    def on_cells(members: list[int]) -> Floats:
        values = sum(search.kept[k].term.columns(cells) @ search.fit.coefficients[search.fit.spans[k]] for k in members)
        table = np.reshape(values, (len(across), len(down)))
        return (table - across @ table) * np.sqrt(across)[:, None]

    effect, surface = on_cells(part)[:, 0], on_cells(whole)
    profiles, sizes, _ = np.linalg.svd((surface - (surface @ down)[:, None]) * np.sqrt(down), full_matrices=False)
    shared = effect @ profiles[:, sizes > 0.3 * sizes[0]]
    return bool(shared @ shared > 0.2 * (effect @ effect))


def _found_elsewhere(search: Search, k: int) -> Floats:
    """A term's columns. The edges of a box are chosen again for each fold, without it."""
    trial = search.kept[k]
    if trial.term.form != "box":
        return trial.columns
    score, variance = Fit(search.problem, [each.columns for each in search.kept if each is not trial]).working()
    column = trial.columns[:, 0].copy()
    for fold in np.unique(search.folds):
        fresh = search.folds == fold
        boxes = BoxSearch(search.grid, trial.term.positions, score, variance, ~fresh)
        # A lone interval has two ends, which only a whole search can find.
        box = boxes.redrawn(trial.term.box) if len(trial.term.positions) > 1 else boxes.best(thrift=0.2)[1]
        found = inside(box, search.grid.codes)
        column[fresh] = (found if np.mean(found == (trial.columns[:, 0] > 0)) > 0.5 else ~found)[fresh]
    return column[:, None]


def _cause(search: Search, members: list[int], alone: Fit, saved: Floats) -> Cause:
    grid, lead, names = search.grid, search.kept[members[0]], search.grid.schema.names
    positions = lead.term.positions
    is_region = _is_region(search, members)
    box = lead.term.box if is_region else _worst_box(search, positions, alone)
    return Cause(
        features=tuple(names[position] for position in positions),
        form="region" if is_region else lead.term.form,
        p_value=p_value_of(search, members),
        saved=saved,
        worst=as_region(box, grid),
        worst_rows=inside(box, grid.codes),
        rival=tuple(names[position] for position in lead.rival if position not in positions),
    )


def _is_region(search: Search, members: list[int]) -> bool:
    """Whether one small box does most of what the cause's terms do, beyond a line in each of its columns.

    A model that was fitted without the box tilts its slopes towards it, and the other terms may only undo that.
    """
    problem, grid, lead = search.problem, search.grid, search.kept[members[0]]
    positions = lead.term.positions
    if lead.term.form != "box" or len(positions) < 2 or problem.design.shares @ lead.columns[:, 0] > LARGEST_REGION:
        return False
    given = [trial.columns for k, trial in enumerate(search.kept) if k not in members]
    given += [by_row(grid.shapes[j].factors[:, :1], grid.codes[:, j]) for j in positions]
    without, boxed, whole = (
        problem.deviance(Fit(problem, [*given, *(search.kept[k].columns for k in some)]).margin)
        for some in ([], members[:1], members)
    )
    return without - boxed >= MOSTLY * (without - whole)


def _worst_box(search: Search, positions: tuple[int, ...], alone: Fit) -> Box:
    """The box that best holds the rows which the cause's own correction moves most, on the side where it does."""
    shares = search.problem.design.shares
    moved = (alone.margin - search.problem.margin) * np.sqrt(alone.information / search.problem.weights)
    side = max((moved, -moved), key=lambda each: float(shares @ np.maximum(each, 0) ** 4))
    top, floor = np.quantile(side, [0.98, 1 - WORST_SHARE])
    emphasis = np.clip(side, floor, top) if top > floor else (side >= top) * 1.0 + (side > top)
    boxes = BoxSearch(search.grid, positions, shares * emphasis / (emphasis.std() or 1), shares, above=True)
    value, box = boxes.best(thrift=0.0)
    box = boxes.best(thrift=0.03 * value / max(boxes.price(box), 1.0))[1]
    rows = inside(box, search.grid.codes)
    return box if shares @ rows < 0.6 else {}
