"""Each check against the fastest tool that does its work: never slower, and 2x where it takes over a second.

Our side is `sl.examine` on that check alone, with all the shared work that it needs, on a Case made beforehand. Each
module in `peers/` maps check names to contests. Both sides run once on a small study first, to load and compile.
"""

import argparse
import gc
import importlib
import pkgutil
import warnings

import peers
from _common import print_table, seconds
from _studies import MODELS, SHAPES, study

import secondline as sl


def contests():
    for module in pkgutil.iter_modules(peers.__path__):
        yield from importlib.import_module(f"peers.{module.name}").CONTESTS


def steadily(timed):
    """The best of three where one try takes under a fifth of a second, in which a pause would decide the race."""
    gc.collect()
    first = timed()
    return first if first > 0.2 else min(first, timed(), timed())


def race(contest, made):
    made = contest.variant(made)
    case = made.case(**contest.case)

    def ours():
        outcome = sl.examine(case, contest.check, checks=contest.settings)
        done = outcome.stages[contest.check.partition(".")[0]].checks[contest.check]
        if done.status != "done":
            raise RuntimeError(f"{contest.check} was {done.status}: {done.reason}")

    ours_took = steadily(lambda: seconds(ours))
    with warnings.catch_warnings(action="ignore"):
        theirs = contest.prepare(made)
        return ours_took, steadily(theirs if contest.times_itself else lambda: seconds(theirs))


def lines(options):
    small, made = study(options.model, "1k"), study(options.model, options.shape)
    for contest in contests():
        if options.model in contest.models and contest.check.startswith(tuple(options.listed or [""])):
            race(contest, small)
            ours, theirs = race(contest, made)
            target = 2 if ours > 1 else 1
            yield contest.check, contest.peer, ours, theirs, theirs / ours, "yes" if theirs >= target * ours else "NO"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listed", nargs="*", help="stages or checks")
    parser.add_argument("--model", choices=MODELS, default="booster")
    parser.add_argument("--shape", choices=SHAPES, default="100k")
    print_table(["Check", "Peer", "Ours, s", "Peer, s", "Ratio", "Met"], lines(parser.parse_args()))
