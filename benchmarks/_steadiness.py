"""Single seeded runs for benchmarks/stability.py and for its slice in the tests."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from _worlds import World, sound_case
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, TweedieRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import secondline as sl

STAGES = ["generalization", "uncertainty", "robustness"]
"""The gdf stage makes only observations."""
TASKS = ("regression", "regression", "binary", "binary", "poisson", "gamma", "multiclass")


def examined(case, stages, seed, **checks):
    outcome = sl.examine(case, stages, seed=seed, checks=checks)
    if outcome.crashed:
        raise RuntimeError(f"Seed {seed}: {outcome}")
    return outcome


def alleged(outcome, kind):
    return [finding for finding in outcome.findings if finding.alleges and finding.kind == kind]


def coverage_run(seed):
    world = World.draw(seed, TASKS, (0.3, 0.15, 0.05, 0.02), 0.3)
    rows = 100_000 if seed % 100 == 99 else (1000, 2000, 5000)[seed % 3]
    train = world.sample(2000, "train") if seed % 4 else None
    metrics = examined(
        world.case(world.mean, world.sample(rows, "test"), train=train), "uncertainty.coverage", seed
    ).metrics
    return {
        key.split(".")[1]: value for key, value in metrics.items() if key.endswith(".coverage") and key.count(".") == 2
    }


def mapie_run(seed):
    """The share of rows on which MAPIE, calibrated on the same rows, gives another answer."""
    from mapie.classification import SplitConformalClassifier
    from mapie.regression import SplitConformalRegressor

    rng, classifies = np.random.default_rng(seed), seed % 2
    X = pd.DataFrame(rng.normal(size=(int(rng.integers(600, 3000)), 3)), columns=list("abc"))
    y = X["a"] + rng.standard_t(3, len(X))
    y = pd.Series(np.digitize(y, [-1, 1] if seed % 4 == 1 else [1])) if classifies else y
    model = (LogisticRegression() if classifies else LinearRegression()).fit(X[:300], y[:300])
    X, y = X[300:], y[300:]
    case = sl.Case(model, test=X.assign(y=y), target="y", task="multiclass" if seed % 4 == 1 else None)
    ours = examined(case, "uncertainty.coverage", seed).results["uncertainty.coverage"].row_tables["test"]
    held, new = np.setdiff1d(np.arange(len(X)), ours["row"]), X.iloc[ours["row"]]
    theirs = (SplitConformalClassifier if classifies else SplitConformalRegressor)(model, confidence_level=0.9)
    with warnings.catch_warnings(action="ignore"):
        theirs.conformalize(X.iloc[held], y.iloc[held])
        answers = (theirs.predict_set(new) if classifies else theirs.predict_interval(new))[1][:, :, 0]
    own = ours.filter(regex="^(sets|split)_").to_numpy(float)
    return float((~np.isclose(own, answers)).any(axis=1).mean())


def ridge_run(seed):
    """The relative error, the refits, and whether the trace is within two standard errors."""
    rng = np.random.default_rng(seed)
    rows, count = int(rng.choice([200, 1000, 5000, 20_000])), int(rng.choice([2, 5, 10, 30]))
    X = rng.normal(size=(rows, count)) + rng.choice([0, 1]) * rng.normal(size=(rows, 1))
    X = (np.exp(X / 2) if seed % 3 == 0 else X) * np.exp(rng.choice([0, 1.5]) * rng.normal(size=count))
    y = X @ rng.normal(size=count) + rng.standard_t(4, rows)
    penalty = rows * 10 ** rng.uniform(-4, 1)
    squares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    trace = 1 + (squares / (squares + penalty)).sum()
    found = sl.generalized_df(Ridge(penalty), pd.DataFrame(X).add_prefix("x"), y, seed=seed)
    return found.total / trace - 1, found.refits, abs(found.total - trace) <= 2 * found.standard_error + 1e-4


def arppv_run(seed):
    rng = np.random.default_rng(seed)
    rows, count, budget = int(rng.choice([1000, 5000])), int(rng.integers(2, 15)), rng.choice([0.01, 0.02, 0.1])
    X = rng.normal(size=(rows, count)) + rng.choice([0, 1]) * rng.normal(size=(rows, 1))
    X = pd.DataFrame((np.exp(X / 2) if seed % 3 == 0 else X) * np.exp(rng.normal(size=count))).add_prefix("x")
    slopes, noise = rng.normal(size=count), ("independent", "correlated")[seed % 2]
    covariance = np.cov(X.T) if noise == "correlated" else np.diag(X.var())
    rppv = sl.perturbation_stability(LinearRegression().fit(X, X @ slopes), X, budget, noise=noise, seed=seed)
    return rppv.mean() / (budget * np.sqrt(slopes @ covariance @ slopes)) - 1


def true_terms(world, frame):
    z = [world.standard(frame, j) for j in range(len(world.types))]
    return np.column_stack([world.margin(frame), z[2].clip(-3, 3)])


def sound_run(seed):
    """In turn the true mean itself, and a model of the right form that can be refitted. Returns the allegations."""
    if seed % 2:
        case = sound_case(seed)[0]
    else:
        world = World.draw(seed, TASKS, (0.3, 0.15, 0.05, 0.02), 0.2)
        rows = 20_000 if seed % 50 == 48 else (1000, 2000, 5000)[seed % 3]
        frames = {name: world.sample(rows, name) for name in ("train", "test", "later")}
        power = {"poisson": 1, "gamma": 2}.get(world.task)
        last = TweedieRegressor(power=power, alpha=0) if power else LogisticRegression(C=1e4)
        model = make_pipeline(
            FunctionTransformer(partial(true_terms, world)), LinearRegression() if world.task == "regression" else last
        )
        train, rng = frames["train"], np.random.default_rng(seed)
        weights = (
            {f"{model.steps[-1][0]}__sample_weight": train["weight"] / train["weight"].mean()} if world.weighted else {}
        )
        model.fit(train[world.names], train["y"], **weights)
        timed = {"time": "day"} if seed % 4 else {}
        for frame in frames.values() if timed else ():
            frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D")
        case = world.case(model, frames["test"], train=train, samples={"later": frames["later"]}, **timed)
    checks = ["generalization", "uncertainty.coverage", "robustness.instability"]
    # Left out: the checks that allege nothing, and the points of the curve that no finding rests on.
    outcome = examined(case, checks, seed, **{"robustness.perturbation": {"budgets": [], "rows": 200, "repeats": 10}})
    return "; ".join(f"{each.evidence.check}: {each.kind}" for each in outcome.findings if each.alleges)


def cluster_run(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(4000, int(rng.integers(4, 10))))).add_prefix("x")
    X.loc[rng.random(len(X)) < rng.uniform(0.04, 0.2), ["x0", "x1"]] += rng.uniform(5, 10)
    frame = X.assign(y=X.to_numpy() @ np.append(rng.uniform(0.3, 1, 2), rng.normal(size=X.shape[1] - 2)))
    frame["y"] += rng.normal(size=len(X))
    model = LGBMRegressor(n_estimators=60, learning_rate=0.2, num_leaves=8, n_jobs=1, verbose=-1)
    case = sl.Case(model.fit(X[:3000], frame["y"][:3000]), train=frame[:3000], test=frame[3000:], target="y")
    found = alleged(examined(case, "generalization.clusters", seed), "poor_extrapolation")
    return len(found) == 1 and set(found[0].features) <= {"x0", "x1"}


def overfit_run(seed):
    world = World.draw(seed, rates=(0.3, 0.15), designs=0)
    train, test = (
        world.sample(rows, name).astype(
            {x: "category" for x, t in zip(world.names, world.types, strict=True) if t == "category"}
        )
        for name, rows in (("train", 2000), ("test", 5000))
    )
    kind = LGBMClassifier if world.task == "binary" else LGBMRegressor
    model = kind(n_estimators=150, learning_rate=0.4, min_child_samples=5, n_jobs=1, verbose=-1)
    case = world.case(model.fit(train[world.names], train["y"]), test, train=train)
    return bool(alleged(examined(case, "robustness.instability", seed), "instability"))


def noisier_run(seed):
    world = World.draw(seed, ("regression",), designs=0)
    later = world.sample(5000, "later")
    later["y"] += 0.3 * (later["y"] - world.mean(later))
    case = world.case(world.mean, world.sample(5000, "test"), samples={"later": later})
    return bool(alleged(examined(case, "uncertainty.coverage", seed), "undercoverage"))
