"""No tool has these methods, so each peer is a plain scikit-learn loop over as many refits, on every core."""

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from peers import Contest
from secondline.core.cores import threads

REFITTED = ("booster", "forest", "pipeline", "network")
ROWS = 20_000
TEN_REFITS = {"gdf.refits": {"most_rows": ROWS, "most_refits": 10}}


def refit_all(study, fits):
    """Each fit is training rows, their outcomes, and rows to score. A first one checks that a clone is the model."""

    def refit(rows, y, scored):
        model = clone(study.model)
        model.set_params(**{"n_jobs": 1} if "n_jobs" in model.get_params() else {})
        return model.fit(rows[study.inputs], y).predict_proba(scored[study.inputs])

    clone(study.model).fit(study.train[study.inputs], study.train["bad"]).predict_proba(study.test[study.inputs])
    return on_every_core(lambda each: refit(*each), fits)


def on_every_core(work, items):
    with threadpool_limits(1, "blas"):
        return joblib.Parallel(threads(), prefer="threads")(map(joblib.delayed(work), items))


def numbers(study, rows):
    return scale(rows[study.inputs].select_dtypes("number").fillna(0))


def tuned_rival(study):
    return LogisticRegressionCV(Cs=5, cv=ShuffleSplit(1, test_size=0.2, random_state=0), scoring="neg_log_loss").fit(
        numbers(study, study.train), study.train["bad"]
    )


def hold_outs(study, masks_of, controls):
    """As by default in ours, a tuned linear rival is refitted on the same rows."""

    def work():
        pool, rng = study.train[:ROWS], np.random.default_rng(0)
        masks = masks_of(pool)
        masks += [rng.random(len(pool)) < np.mean(mask) for mask in masks[:controls]]
        test, rival = study.test[:ROWS], LogisticRegression(C=tuned_rival(study).C_[0])
        predictions = refit_all(study, [(pool[~held], pool["bad"][~held], test) for held in masks])
        X, X_test = numbers(study, pool), numbers(study, test)
        fits = on_every_core(lambda held: clone(rival).fit(X[~held], pool["bad"][~held]), masks)
        predictions += [each.predict_proba(X_test) for each in fits]
        return [log_loss(test["bad"], each) for each in predictions]

    return work


def clusters(study):
    def masks_of(pool):
        labels = KMeans(5, n_init=5, random_state=0).fit_predict(numbers(study, pool))
        return [labels == k for k in range(5)]

    return hold_outs(study, masks_of, controls=3)


def tails(study):
    def masks_of(pool):
        return [pool[name].rank(pct=True, ascending=up) > 0.9 for name in ("x0", "x1", "x6") for up in (True, False)]

    return hold_outs(study, masks_of, controls=1)


def out_of_time(study):
    return hold_outs(study, lambda pool: [pool["month"].rank(pct=True) > cut for cut in (0.4, 0.6, 0.8)], controls=3)


def freedom(study):
    """Gives each row's share of the total."""

    def work():
        pool, rng = study.train[:ROWS], np.random.default_rng(0)
        y = pool["bad"].to_numpy()
        flipped = np.array([np.where(rng.random(len(y)) < 0.1, rng.permutation(y), y) for _ in range(10)])
        fitted = np.array(refit_all(study, [(pool, each, pool) for each in flipped]))[:, :, 1]
        changes = flipped - flipped.mean(axis=0)
        return len(y) * (changes * fitted).sum(axis=0) / (changes**2).sum()

    return work


def leverage(study):
    def work():
        by_row, X = freedom(study)(), numbers(study, study.train[:ROWS])
        DecisionTreeRegressor(max_depth=2).fit(X[::2], by_row[::2]).apply(X[1::2])
        return NearestNeighbors(n_neighbors=11).fit(X[:5000]).kneighbors(X)[0].mean(axis=1)

    return work


def distance(study):
    def work():
        near = NearestNeighbors(n_neighbors=11).fit(numbers(study, study.train[:5000]))
        cuts = np.quantile(near.kneighbors()[0].mean(axis=1), [0.25, 0.5, 0.75, 0.9, 0.975])
        test = study.test[:ROWS]
        bands = np.searchsorted(cuts, near.kneighbors(numbers(study, test))[0].mean(axis=1))
        errors = test["bad"] - tuned_rival(study).predict_proba(numbers(study, test))[:, 1]
        return errors.pow(2).groupby(bands).agg(["mean", "sem"])

    return work


def hold_out_contest(name, prepare):
    check = f"generalization.{name}"
    return Contest(check, "plain scikit-learn", prepare, REFITTED, settings={check: {"most_rows": ROWS}})


CONTESTS = [
    hold_out_contest("clusters", clusters),
    hold_out_contest("tails", tails),
    hold_out_contest("out_of_time", out_of_time),
    Contest("generalization.distance", "plain scikit-learn", distance),
    Contest("gdf.total", "plain scikit-learn", freedom, REFITTED, settings=TEN_REFITS),
    Contest("gdf.leverage", "plain scikit-learn", leverage, REFITTED, settings=TEN_REFITS),
]
