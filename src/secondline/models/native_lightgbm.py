"""A LightGBM Booster as a model."""

import copy
from typing import Any

from secondline.core.arrays import Floats
from secondline.core.cores import threads
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.data.typing import Known
from secondline.models.model import Model, fitting_weights
from secondline.models.signature import Signature
from secondline.stats.task import Task

EARLY_STOPPING = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
ROUNDS = (
    *("n_estimators", "num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "max_iter"),
)
_OF_THAT_RUN = ("categorical_feature", "categorical_column", "metric", "verbose", "n_jobs", "device_type", "machines")


def _settings(booster: Any) -> dict[str, Any]:
    """Every setting under its main name, as a saved model holds them."""
    import lightgbm

    return dict(lightgbm.Booster(model_str=booster.model_to_string(num_iteration=1)).params)


def categorical_positions(booster: Any) -> list[int]:
    given = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
    return [position for position in given if isinstance(position, int)]


def known(booster: Any) -> dict[int, Known]:
    positions, levels = categorical_positions(booster), booster.pandas_categorical or []
    if len(positions) == len(levels):
        return {position: Known(tuple(each), True) for position, each in zip(positions, levels, strict=True)}
    return {} if levels else dict.fromkeys(positions, Known())


def signature(booster: Any) -> Signature:
    names, settings = tuple(booster.feature_name()), _settings(booster)
    bare = names == tuple(f"Column_{j}" for j in range(len(names)))
    objective = settings.get("objective", "")
    classes = 2 if objective in ("binary", "cross_entropy") else settings["num_class"] if "multi" in objective else 0
    return Signature(
        None if bare else names,
        len(names) if bare else None,
        {j if bare else names[j]: each for j, each in known(booster).items()},
        tuple(range(classes)),
        objective if objective in ("poisson", "gamma", "tweedie") else None,
        respelled=True,
    )


class LightGBMModel(Model):
    def __init__(self, booster: Any, schema: Schema, task: Task) -> None:
        self.source, self.schema, self.task = booster, schema, task
        self.settings = _settings(booster)
        own_loss = self.settings.get("objective", "custom") == "custom"
        self.cannot_refit = "The booster was trained with a loss that its file does not hold." if own_loss else ""

    @property
    def description(self) -> str:
        return "LightGBM booster"

    @property
    def thread_safe(self) -> bool:
        return True

    def predict(self, X: Floats) -> Floats:
        return self._as_means(self.source.predict(self.inputs(X), num_threads=threads()), len(X))

    def refit(self, sample: Sample, seed: int | None = None) -> Model:
        import lightgbm

        if self.cannot_refit:
            return super().refit(sample, seed)
        dropped = (*EARLY_STOPPING, *ROUNDS, *_OF_THAT_RUN)
        settings = {key: value for key, value in self.settings.items() if key not in dropped}
        if seed is not None:
            settings = {key: value for key, value in settings.items() if not key.endswith("seed")} | {"seed": seed}
        settings |= {"verbosity": -1, "num_threads": threads(), "deterministic": True}
        data = lightgbm.Dataset(
            self.inputs(sample.matrix(self.schema)),
            self._fitting_target(sample),
            weight=fitting_weights(sample),
            categorical_feature=categorical_positions(self.source),
        )
        rounds = self.source.best_iteration if self.source.best_iteration > 0 else self.source.current_iteration()
        refitted = copy.copy(self)
        refitted.source = lightgbm.train(settings, data, rounds)
        return refitted
