"""Seeded tables whose true conditional mean is known, with faults and drift to plant in them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit, ndtr, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

import secondline as sl

TYPES = ["normal", "normal", "uniform", "skewed", "count", "flag", "category"]
NUMERIC = ("normal", "uniform", "skewed")
NOISES = ["normal", "heavy-tailed", "skewed", "uneven", "uneven and skewed"]
LETTERS = np.array(list("abcdefghijkl"))
GROUP_SIZE, WITHIN_GROUP = 4, 0.3


@dataclass(frozen=True)
class World:
    """Columns x0, x1, ... are cut from correlated normal variables. The mean rises with x0 and falls with x1."""

    seed: int
    task: str
    types: tuple[str, ...]
    correlation: float
    noise: str
    event_rate: float
    gappy: tuple[int, ...]
    weighted: bool
    grouped: bool
    slopes: tuple[float, ...] = field(repr=False)
    extra: object = field(default=None, repr=False)
    """A further term of the true margin, as a function of a frame."""

    @classmethod
    def draw(cls, seed, tasks=("regression", "binary"), rates=(0.3, 0.15, 0.05), designs=0.15):
        rng = np.random.default_rng([seed, 0])
        count = int(rng.integers(6, 15))
        types = [
            *rng.choice(NUMERIC, 2),
            *rng.permutation([*rng.choice(NUMERIC, 2), "category", *rng.choice(TYPES, count - 5)]),
        ]
        slopes = rng.normal(0, 0.4, count) * (rng.random(count) < 0.7)
        slopes[:2] = rng.uniform(0.4, 0.9), -rng.uniform(0.3, 0.7)
        return cls(
            seed=seed,
            task=str(rng.choice(tasks)),
            types=tuple(map(str, types)),
            correlation=float(rng.choice([0, 0.3, 0.5, 0.7])),
            noise=str(rng.choice(NOISES)),
            event_rate=float(rng.choice(rates)),
            gappy=tuple(j for j in range(2, count) if rng.random() < 0.2),
            weighted=bool(rng.random() < designs),
            grouped=bool(rng.random() < designs),
            slopes=tuple(slopes),
        )

    @property
    def names(self):
        return [f"x{j}" for j in range(len(self.types))]

    @property
    def summary(self):
        outcome = {"regression": f"{self.noise} noise", "binary": f"{self.event_rate:.0%} events"}.get(self.task)
        design = ["weights"] * self.weighted + ["groups"] * self.grouped
        return ", ".join([self.task, *filter(None, [outcome]), f"correlation {self.correlation}", *design])

    def features(self, rows, rng, shift=None):
        """`shift` alters the normal variables behind the columns."""
        count = len(self.types)
        latent = np.column_stack([self._normal(rows, rng) for _ in range(count)])
        latent = latent @ np.linalg.cholesky(self.correlation ** np.abs(np.subtract.outer(*[range(count)] * 2))).T
        latent = latent if shift is None else shift(latent)
        frame = pd.DataFrame({f"x{j}": self._column(j, latent[:, j]) for j in range(count)})
        for j in self.gappy:
            frame[f"x{j}"] = frame[f"x{j}"].mask(rng.random(rows) < 0.08)
        return frame

    def standard(self, frame, j):
        """A column as a number of about unit spread, which is 0 where it is missing."""
        values = frame[f"x{j}"]
        if self.types[j] == "category":
            scores = np.random.default_rng([self.seed, 1, j]).normal(size=self._levels(j))
            codes, found = pd.factorize(values)
            by_level = dict(zip(LETTERS, (scores - scores.mean()) / scores.std(), strict=False))
            return np.array([*(by_level[level] for level in found), 0.0])[codes]
        centre, spread = {"uniform": (5, 2.9), "skewed": (1.3, 1), "count": (2, 1.4), "flag": (0.3, 0.46)}.get(
            self.types[j], (0, 1)
        )
        return np.nan_to_num((values.to_numpy(float, na_value=np.nan) - centre) / spread)

    def margin(self, frame):
        z = [self.standard(frame, j) for j in range(len(self.types))]
        total = sum(
            slope * (2 * np.tanh(each / 2) if j % 2 == 0 else np.clip(each, -4, 4))
            for j, (slope, each) in enumerate(zip(self.slopes, z, strict=True))
        )
        total = total + 0.4 * np.tanh(z[2]) * np.tanh(z[3]) + (0 if self.extra is None else self.extra(frame))
        if self.task == "binary":
            return total + logit(self.event_rate) * 1.2
        return total if self.task in ("regression", "multiclass") else 0.4 * total

    def mean(self, frame, lift=0.0):
        margin = self.margin(frame) + lift
        if self.task == "multiclass":
            return softmax(np.column_stack([0 * margin, margin, self.standard(frame, 2).clip(-3, 3) - 0.5]), axis=1)
        return {"regression": lambda m: m, "binary": expit}.get(self.task, np.exp)(margin)

    def sample(self, rows, name, shift=None):
        rng = np.random.default_rng([self.seed, 2, *name.encode()])
        frame = self.features(rows, rng, shift)
        frame["y"] = self._outcomes(frame, rng)
        frame["sex"] = rng.choice(["f", "m"], rows)
        if self.weighted:
            frame["weight"] = rng.lognormal(0, 0.6, rows)
        if self.grouped:
            frame["customer"] = [f"{name}-{row // GROUP_SIZE}" for row in range(rows)]
        return frame

    def case(self, model, test, features=None, **more):
        roles = {"weight": "weight"} if self.weighted else {}
        roles |= {"group": "customer"} if self.grouped else {}
        features = features or self.names
        return sl.Case(
            model, test=test, target="y", task=self.task, protected=["sex"], features=features, **roles, **more
        )

    def _levels(self, j):
        return (3, 5, 8, 12)[(self.seed + j) % 4]

    def _column(self, j, z):
        match self.types[j]:
            case "uniform":
                return 10 * ndtr(z)
            case "skewed":
                return np.exp(0.7 * z)
            case "count":
                return np.searchsorted(stats.poisson.cdf(range(15), 2), ndtr(z)).astype(float)
            case "flag":
                return (z > 0.52).astype(float)
            case "category":
                return LETTERS[np.minimum(ndtr(z) ** 1.3 * self._levels(j), self._levels(j) - 1).astype(int)]
        return z

    def _normal(self, rows, rng):
        """Standard normal, and alike within a group."""
        own = rng.normal(size=rows)
        if not self.grouped:
            return own
        shared = np.repeat(rng.normal(size=rows // GROUP_SIZE + 1), GROUP_SIZE)[:rows]
        return np.sqrt(WITHIN_GROUP) * shared + np.sqrt(1 - WITHIN_GROUP) * own

    def _outcomes(self, frame, rng):
        mean, z = self.mean(frame), self._normal(len(frame), rng)
        match self.task:
            case "binary":
                return (ndtr(z) < mean).astype(int)
            case "multiclass":
                return LETTERS[np.minimum((ndtr(z)[:, None] > mean.cumsum(axis=1)).sum(axis=1), 2)]
            case "poisson":
                return stats.poisson.ppf(ndtr(z), mean)
            case "gamma":
                return mean * stats.gamma.ppf(ndtr(z), 2) / 2
        if self.noise == "heavy-tailed":
            z = z / np.sqrt(rng.chisquare(3, len(z)))
        elif "skewed" in self.noise:
            z = (np.exp(0.9 * z) - np.exp(0.405)) / 1.675
        return mean + z * (
            np.exp(0.5 * np.clip(self.standard(frame, 0), -2, 2) - 0.25) if "uneven" in self.noise else 1
        )


class TrueMean(BaseEstimator):
    """The truth as an estimator, so that the checks which refit a model run too. A refit changes nothing."""

    def __init__(self, world):
        self.world = world

    def fit(self, X, y, sample_weight=None):
        self.feature_names_in_ = np.array(self.world.names, dtype=object)
        return self

    def predict(self, X):
        return self.world.mean(X)


class TrueChances(ClassifierMixin, TrueMean):
    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.array([0, 1]) if self.world.task == "binary" else LETTERS[:3]
        return super().fit(X, y)

    def predict_proba(self, X):
        mean = self.world.mean(X)
        return mean if mean.ndim == 2 else np.column_stack([1 - mean, mean])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@dataclass(frozen=True)
class Fault:
    """A term of the truth that the model lacks."""

    kind: str
    features: tuple[str, ...]
    shape: object


FAULTS = [
    "curve",
    "wave",
    "step",
    "levels",
    "unused column",
    "product",
    "slope by level",
    "other interaction",
    "region",
    "region of three",
]


def fault_of(world, name):
    rng = np.random.default_rng([world.seed, 3])
    numeric = [j for j, kind in enumerate(world.types) if kind in NUMERIC]
    a, b, c = rng.permutation(numeric)[:3]
    category = int(rng.choice([j for j, kind in enumerate(world.types) if kind == "category"]))
    pilot, z = world.features(5000, rng), world.standard

    def beyond(j, share):
        """A test for about this share of the rows, at one end of a column."""
        sign = rng.choice([-1, 1])
        cut = (sign * pilot[f"x{j}"]).quantile(1 - share)
        return lambda frame: (sign * frame[f"x{j}"] > cut).to_numpy(float)

    def region(members):
        while True:
            tests = [beyond(j, rng.uniform(0.2, 0.4) if len(members) == 2 else rng.uniform(0.35, 0.5)) for j in members]
            passes = np.array([test(pilot) for test in tests])
            share = passes.prod(axis=0).mean()
            # Each condition must matter, or a smaller cause would be the right answer.
            if 0.03 < share < 0.15 and all(
                np.delete(passes, k, 0).prod(axis=0).mean() > 1.5 * share for k in range(len(members))
            ):
                return lambda frame: np.prod([test(frame) for test in tests], axis=0)
            if rng.random() < 0.05:
                members[:] = rng.permutation(numeric)[: len(members)]

    members, levels = [a, b], pilot[f"x{category}"].dropna().unique()
    match name:
        case "curve":
            members, shape = [a], lambda f: np.clip(z(f, a), -3, 3) ** 2
        case "wave":
            members, shape = [a], lambda f: np.sin(2.5 * z(f, a))
        case "step":
            members, shape = [a], beyond(a, rng.uniform(0.08, 0.5))
        case "levels":
            effects = dict(zip(sorted(levels), rng.normal(size=len(levels)), strict=True))
            members, shape = [category], lambda f: f[f"x{category}"].map(effects).to_numpy(float, na_value=0)
        case "unused column":
            members = [int(rng.integers(4, len(world.types)))]
            shape = lambda f: np.clip(z(f, members[0]), -4, 4)  # noqa: E731
        case "product":
            shape = lambda f: np.clip(z(f, a), -4, 4) * np.clip(z(f, b), -4, 4)  # noqa: E731
        case "slope by level":
            steeper = sorted(levels)[1::3]
            members, shape = (
                [a, category],
                lambda f: np.clip(z(f, a), -4, 4) * f[f"x{category}"].isin(steeper).to_numpy(),
            )
        case "other interaction":
            combine = [
                lambda u, v: np.sign(u) * np.sign(v),
                lambda u, v: np.sin(u * v),
                lambda u, v: np.tanh(abs(u - v)),
            ]
            shape = lambda f: combine[world.seed // len(FAULTS) % 3](z(f, a), z(f, b))  # noqa: E731
        case _:
            members = [a, b] if name == "region" else [a, b, c]
            shape = region(members)
    kind = "weak_region" if "region" in name else "missed_effect" if len(members) == 1 else "missed_interaction"
    sign, centre = rng.choice([-1, 1]), shape(pilot).mean()
    return Fault(kind, tuple(sorted(f"x{j}" for j in members)), lambda frame: sign * (shape(frame) - centre))


def with_term(world, shape, worth, shift=None):
    """The world with a further true term, sized so that a model without it, but right on average, loses `worth`
    of its MSE or log loss. Also the constant that such a model adds to its margin."""
    pilot = world.features(20_000, np.random.default_rng([world.seed, 4]), shift)
    base, term = world.margin(pilot), shape(pilot)
    if world.task == "regression":
        noise = np.exp(np.clip(world.standard(pilot, 0), -2, 2) - 0.5).mean() if "uneven" in world.noise else 1
        size = np.sqrt(worth / (1 - worth) * noise / term.var())
        return replace(world, extra=lambda frame: size * shape(frame)), size * term.mean()

    def lost(size):
        true, lift = expit(base + size * term), 0.0
        for _ in range(6):
            said = expit(base + lift)
            lift += np.clip((true - said).mean() / (said * (1 - said)).mean(), -1, 1)
        true = true.clip(1e-12, 1 - 1e-12)
        own, best = (-(true * np.log(p) + (1 - true) * np.log1p(-p)).mean() for p in (expit(base + lift), true))
        return 1 - best / own, lift

    size = 0.3 / term.std()
    for _ in range(8):
        size *= np.clip(np.sqrt(worth / lost(size)[0]), 0.5, 2)
    return replace(world, extra=lambda frame: size * shape(frame)), lost(size)[1]


def faulty_case(seed, rows=5000):
    """A model that lacks one term, worth 5% of its residual variance or 3% of its log loss."""
    world, name = World.draw(seed), FAULTS[seed % len(FAULTS)]
    fault, inputs = fault_of(world, name), world.names
    if name == "unused column":
        world = replace(
            world, slopes=tuple(s * (x not in fault.features) for x, s in zip(inputs, world.slopes, strict=True))
        )
        inputs = [each for each in inputs if each not in fault.features]
    truth, lift = with_term(world, fault.shape, 0.05 if world.task == "regression" else 0.03)
    train, test = truth.sample(500, "train"), truth.sample(rows, "test")
    case = truth.case(lambda X: world.mean(X.reindex(columns=world.names), lift), test, inputs, train=train)
    return case, world, name, fault


def sound_case(seed, sizes=(1000, 1000, 2000, 2000, 5000)):
    """The true mean as the model, with all that the stages need. One run in 25 is large, and every 100th larger."""
    tasks = (
        "regression",
        "regression",
        "regression",
        "binary",
        "binary",
        "binary",
        "binary",
        "poisson",
        "gamma",
        "multiclass",
    )
    world, rng = World.draw(seed, tasks, (0.3, 0.15, 0.05, 0.02), 0.2), np.random.default_rng([seed, 5])
    rows = 100_000 if seed % 100 == 99 else 20_000 if seed % 25 == 24 else int(rng.choice(sizes))
    train, test, later = (
        world.sample(size, name) for name, size in (("train", min(rows, 5000)), ("test", rows), ("later", 1000))
    )
    more = {}
    if world.task == "binary":
        more = {"threshold": float(np.quantile(world.mean(train), 0.8)), "decision": {"reference": "all"}}
    if world.task != "multiclass":
        more["monotone"] = {"x0": "increasing", "x1": "decreasing"}
    if rng.random() < 0.3:
        more["time"] = "day"
        for frame in (train, test, later):
            frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(frame)), unit="D")
    benchmarks = [[], [], ["linear"], ["linear", "lightgbm"]][rng.integers(4)]
    model = (TrueChances if world.task in ("binary", "multiclass") else TrueMean)(world).fit(train, train["y"])
    case = world.case(model, test, train=train, samples={"later": later}, benchmarks=benchmarks, **more)
    return case, world


DRIFTS = ["covariate", "concept", "both", "covariate"]


def drifted_case(seed, rows=5000):
    """A case whose newest sample has moved, and the kinds that it should get.

    The model is the old truth or, in half of the runs, a LightGBM or a linear model of the training rows. The moved
    sample is `test` or a further one. Inputs move by 0.5 to 1 standard deviation, or spread out. A change of concept is
    worth 5% of the residual variance or 3% of log loss.
    """
    world, rng = World.draw(seed), np.random.default_rng([seed, 6])
    planted = DRIFTS[seed % len(DRIFTS)]
    moved = rng.choice([j for j, kind in enumerate(world.types) if kind in NUMERIC], rng.integers(1, 3), replace=False)
    stretch, step = (1.8, 0.0) if rng.random() < 0.2 else (1.0, rng.choice([-1, 1]) * rng.uniform(0.5, 1))

    def shift(latent):
        latent[:, moved] = latent[:, moved] * stretch + step
        return latent

    new, moving = world, None if planted == "concept" else shift
    if planted != "covariate":
        change = rng.choice(["level", "slope", "curve", "product", "levels", "step"])
        if change == "level":
            size = 0.23 if world.task == "regression" else 0.48
            new = replace(
                world,
                extra=lambda frame: np.full(
                    len(frame), size * (1 if world.task == "regression" else 1 + (world.event_rate < 0.1) * 0.2)
                ),
            )
        else:
            shape = (
                (lambda f: -np.clip(world.standard(f, 1), -4, 4))
                if change == "slope"
                else fault_of(world, change).shape
            )
            new = with_term(world, shape, 0.05 if world.task == "regression" else 0.03, moving)[0]
    train, model = world.sample(rows, "train"), world.mean
    if rng.random() < 0.5:
        model = "lightgbm" if rng.random() < 0.6 else "linear"
    newest = new.sample(rows, "newest", moving)
    if rng.random() < 0.5:
        case = world.case(model, newest, train=train)
    else:
        case = world.case(model, world.sample(rows, "test"), train=train, samples={"later": newest})
    return case, world, planted, {f"{each}_drift" for each in ("covariate", "concept") if planted in (each, "both")}
