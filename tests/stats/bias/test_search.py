import numpy as np

from secondline.core.schema import Column, Schema
from secondline.stats.bias.fit import Problem
from secondline.stats.bias.grid import Grid
from secondline.stats.bias.search import Search
from secondline.stats.design import Design
from secondline.stats.task import Task


class Counted(Search):
    rounds = 0

    def _next(self):
        self.rounds += 1
        return super()._next()


class RoundByRound(Counted):
    def _runner_up(self):
        return None


def test_runners_up_spare_rounds_and_name_what_whole_rounds_name():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 10))
    # The last column only follows the first, so it passes the first round and must not enter after it.
    X[:, 9] = X[:, 0] + 0.5 * X[:, 9]
    y = X[:, :5] @ [0.6, 0.5, 0.4, 0.3, 0.2] + 0.3 * X[:, 5] * X[:, 6] + rng.normal(size=len(X))
    grid = Grid.of(X, Schema(tuple(Column(f"x{j}", "numeric") for j in range(10))))
    problem = Problem(Task("regression"), y, np.zeros(len(y)), Design.simple(len(y)))
    quick, slow = (kind(problem, grid, np.random.default_rng(1)).run() for kind in (Counted, RoundByRound))
    for search in (quick, slow):
        assert {trial.term.positions for trial in search.kept} == {(0,), (1,), (2,), (3,), (4,), (5, 6)}
    assert quick.rounds <= slow.rounds - 3
