"""Add the best-supported correction, drop any that it makes needless, and repeat."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

from secondline.core.arrays import Floats
from secondline.core.schema import Column, Schema
from secondline.stats.bias.boxes import BoxSearch, inside, ways_to_draw
from secondline.stats.bias.fit import Fit, Problem, Verdict, log_tail
from secondline.stats.bias.grid import Grid, by_row
from secondline.stats.bias.terms import BOX_SHARE, SHARES, Screen, Term, surfaces

FIRST_ENTRY, LATER_ENTRY = 0.05, 0.003
"""The corrected p-values below which a term enters. Whether it is a finding is for the judge."""
HIERARCHY_LEVEL = 0.01
PRICE_OF_A_COLUMN = 3.0
"""How much better, in chi-squared, a term must fit for each further column that it names."""
BOX_FOLDS = 6
UNAFFECTED = 0.8
"""A term that keeps this share of its gain after others have entered does not depend on them."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A term that was tested given those before it. One without positions corrects the predictions' scale."""

    term: Term
    make_columns: Callable[[], Floats]
    verdict: Verdict
    log_tries: float
    log_p: float
    """Corrected for every term that could have been tried."""
    gain: float = 0.0
    rival: tuple[int, ...] = ()
    """Other columns that would explain the same bias almost as well."""

    @cached_property
    def columns(self) -> Floats:
        """Made again on demand: most trials fail, and together theirs would fill the memory."""
        return self.make_columns()

    @property
    def p_value(self) -> float:
        return math.exp(min(self.log_p, 0.0))

    @property
    def merit(self) -> float:
        """Terms compete on fit, not on p-values, which would favour those that avoid noisy rows."""
        evidence = -2 * (log_tail(self.gain, self.verdict.df) + self.log_tries)
        return evidence - PRICE_OF_A_COLUMN * max(len(self.term.positions) - 1, 0)


class Search:
    """Stepwise selection among fixed terms, whose tests are counted, and boxes, which are tested on other rows."""

    def __init__(self, problem: Problem, grid: Grid, rng: np.random.Generator, smallest_gain: float = 0.002) -> None:
        """The search stops at terms that remove less than `smallest_gain` of the loss."""
        self.grid = grid
        self.problem = problem if problem.task.classifies else replace(problem, spread=noise_spread(problem, grid))
        self.folds = problem.design.folds(BOX_FOLDS, rng, problem.y)
        self.fit = Fit(self.problem)
        self.least = smallest_gain * problem.deviance(problem.margin)
        self.screen = Screen(grid, *self.fit.working())
        self.scale_terms = _scale_terms(problem.margin)
        self.kept: list[Trial] = []
        self.entered: list[Trial] = []
        """Also those that were dropped later."""
        self.closest: list[Trial] = []
        """The first round's tests, the most significant first."""
        self._beaten: list[Trial] = []
        """Those that passed in the latest round and have not entered, the best first."""

    def run(self, most_terms: int = 16) -> "Search":
        while len(self.kept) < most_terms and len(self.entered) < 2 * most_terms:
            if not (trial := self._runner_up() or self._next()):
                break
            self.entered.append(trial)
            self.kept.append(trial)
            self._refit()
            while (weakest := self._needless()) is not None:
                del self.kept[weakest]
                self._refit()
        return self

    def _refit(self) -> None:
        self.fit = Fit(self.problem, [trial.columns for trial in self.kept])

    def _needless(self) -> int | None:
        """The earlier term that would be furthest from entering now."""
        log_p = [log_tail(*self.fit.worth(k)) + trial.log_tries for k, trial in enumerate(self.kept[:-1])]
        return int(np.argmax(log_p)) if log_p and max(log_p) > math.log(FIRST_ENTRY) else None

    def _runner_up(self) -> Trial | None:
        """The latest round's next best, if what has entered since left it as it was. That spares a whole round."""
        retested: list[tuple[Trial, Trial]] = []
        for old in self._beaten:
            if retested and max(new.merit for new, _ in retested) >= old.merit:
                break
            if not old.term.positions:
                return None
            retested.append((self._with_gain(self._trial(old.term)), old))
        if not retested:
            return None
        new, old = max(retested, key=lambda pair: pair[0].merit)
        unaffected = new.term.form != "box" and new.gain >= UNAFFECTED * old.gain
        if not (unaffected and new.log_p < self._level and self._matters(new) and self._needs_every_column(new)):
            return None
        rival = self._rival(old, self._beaten)
        del self._beaten[: len(retested)]
        return replace(new, rival=rival)

    def _next(self) -> Trial | None:
        score, variance = self.fit.working()
        boxes = BoxSearch(self.grid, self.screen.paired, score, variance)
        terms = self.screen.candidates(score, variance, boxes)
        merit, box = boxes.best()
        ways = ways_to_draw(box, self.grid)
        # One plain cut, or a choice of levels, is already among the fixed terms.
        promising = merit > 0 and (len(box) > 1 or (self.grid.shapes[min(box)].ordered and ways > 25))
        if promising and len(box) == 2:
            terms += surfaces(self.grid, tuple(sorted(box)))
        before = {trial.term.key for trial in self.entered}
        trials = [self._trial(term) for key, term in {term.key: term for term in terms}.items() if key not in before]
        if not self.entered:
            self.closest = sorted(trials, key=lambda trial: trial.log_p)
        passed = [trial for trial in trials if trial.log_p < self._level]
        passed += [trial for trial in self._scale_trials(before) if trial.log_p < math.log(FIRST_ENTRY)]
        if promising and (term := Term.of_box(box, "box", ways)).key not in before:
            # A box may be the better account of a bias that a fixed term on its columns has proved.
            proofs = [trial.log_p for trial in trials if set(trial.term.positions) <= set(box)]
            passed.append(replace(self._trial(term), log_p=min(proofs, default=0.0)))
        passed = sorted(filter(self._matters, map(self._with_gain, passed)), key=lambda each: -each.merit)
        for place, trial in enumerate(passed):
            if not self._needs_every_column(trial):
                continue
            if trial.term.form == "box" and trial.log_p > math.log(1e-6):
                trial = replace(trial, log_p=min(trial.log_p, self._box_log_p(score, variance)))
            if trial.log_p < self._level or not trial.term.positions:
                self._beaten = passed[place + 1 :]
                return replace(trial, rival=self._rival(trial, passed))
        return None

    @property
    def _level(self) -> float:
        return math.log(LATER_ENTRY if self._named() else FIRST_ENTRY)

    def _with_gain(self, trial: Trial) -> Trial:
        return replace(trial, gain=self.fit.gain(trial.verdict.direction))

    def _matters(self, trial: Trial) -> bool:
        return trial.gain * self.fit.dispersion >= self.least

    def _named(self) -> set[int]:
        return {position for trial in self.kept for position in trial.term.positions}

    def _trial(self, term: Term) -> Trial:
        columns, named, size = partial(term.columns, self.grid.codes), self._named(), len(term.positions)
        new = len(set(term.positions) - named)
        # Once columns are named, there are far fewer ways to refine or to combine them.
        choices = math.comb(len(self.grid) - len(named), new) * math.comb(len(named), size - new)
        log_tries = math.log(term.tries * choices / (BOX_SHARE if term.form == "box" else SHARES[size]))
        verdict = self.fit.test(term.to_test(self.grid.codes))
        return Trial(term, columns, verdict, log_tries, verdict.log_p + log_tries)

    def _scale_trials(self, before: set[tuple[object, ...]]) -> list[Trial]:
        """A wrong scale shows in every column at once, so it competes with them. It names none."""
        trials = []
        for form, columns in self.scale_terms.items():
            term, verdict = Term((), form, (), 1), self.fit.test(columns)
            log_tries = 0.0 if form == "slope" else math.log(50 * len(self.grid))
            if term.key not in before:
                trials.append(Trial(term, columns.copy, verdict, log_tries, verdict.log_p + log_tries))
        return trials

    def _needs_every_column(self, trial: Trial) -> bool:
        """Main effects come first: an interaction must show beyond what its columns could do apart."""
        term = trial.term
        if len(term.positions) < 2:
            return True
        apart = [by_row(self.grid.shapes[j].curve, self.grid.codes[:, j]) for j in term.positions]
        apart += [by_row(table, self.grid.codes[:, j]) for j, table in zip(term.positions, term.tables, strict=True)]
        additive = Fit(self.problem, [*(each.columns for each in self.kept), *apart])
        return additive.test(trial.columns).log_p < math.log(HIERARCHY_LEVEL)

    def _box_log_p(self, score: Floats, variance: Floats) -> float:
        """Each fold tests the box found on the folds before it.

        The parts of the sum are then uncorrelated, which those of plain cross-fitting are not: there each
        fold helps to choose what the others test.
        """
        bets = np.zeros(len(score))
        for fold in range(1, BOX_FOLDS):
            seen, fresh = self.folds < fold, self.folds == fold
            boxes = BoxSearch(self.grid, self.screen.paired, score, variance, seen)
            merit, box = boxes.best(thrift=0.6)
            if box and fresh.any():
                within = inside(box, self.grid.codes)
                share = variance[seen & within].sum() / boxes.total
                lean = boxes.score[within[seen]].sum() / max(boxes.total * share * (1 - share), 1e-300)
                trust = 1 / (1 + math.exp(min(50.0, (0.4 * boxes.price(box) - merit) / 4)))
                bets[fresh] = (within[fresh] - share) * lean * trust
        verdict = self.fit.test(bets[:, None])
        signed = math.copysign(math.sqrt(verdict.statistic), bets @ score)
        return math.log(max(float(ndtr(-signed)), 1e-300) / BOX_SHARE)

    def _rival(self, best: Trial, others: Sequence[Trial]) -> tuple[int, ...]:
        own = best.verdict.direction
        for other in sorted(others, key=lambda each: -each.merit):
            theirs, positions = other.verdict.direction, other.term.positions
            alike = (own @ theirs) ** 2 > 0.6 * (own @ own) * (theirs @ theirs)
            swapped = len(positions) == len(best.term.positions) and positions != best.term.positions
            if swapped and alike and other.merit > best.merit - 6:
                return positions
        return ()


def noise_spread(problem: Problem, grid: Grid) -> Floats:
    """Each row's size of noise, as a product of one factor for each column that clearly moves it."""
    score, information = problem.slopes(problem.margin)
    sizes = np.abs(score) / np.sqrt(np.maximum(information * problem.weights, 1e-300))
    spread = np.full(len(sizes), sizes.mean() or 1.0)
    for each in (grid, margin_grid(problem.margin)):
        for codes, shapes in zip(each.codes.T, each.shapes, strict=True):
            bands, excess = shapes.bands[codes], sizes / spread - (sizes / spread).mean()
            counts, totals = np.bincount(bands), np.bincount(bands, excess)
            between = (totals**2 / np.maximum(counts, 1)).sum() / max((counts > 0).sum() - 1, 1)
            if between > 3 * excess.var():
                spread = spread * np.maximum(1 + (1 - excess.var() / between) * totals / (counts + 10), 0.05)[bands]
    return spread


def margin_grid(margin: Floats) -> Grid:
    return Grid.of(margin[:, None], Schema((Column("prediction", "numeric"),)))


def _scale_terms(margin: Floats) -> dict[str, Floats]:
    grid = margin_grid(margin)
    if not len(grid):
        return {}
    slope = ((margin - margin.mean()) / margin.std())[:, None]
    return {"slope": slope, "scale": np.column_stack([slope, by_row(grid.shapes[0].curve, grid.codes[:, 0])])}
