"""An XGBoost Booster as a model."""

import copy
import json
import warnings
from typing import Any

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.cores import threads
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.data.typing import Known
from secondline.models.model import Model, fitting_weights
from secondline.models.signature import Signature
from secondline.stats.task import Task, TaskName

_TASKS: dict[str, TaskName] = {"count:poisson": "poisson", "reg:gamma": "gamma", "reg:tweedie": "tweedie"}
_GIVES_NO_PROBABILITIES = ("binary:logitraw", "multi:softmax")
_TREES_STUDIED = 20


def _learner(booster: Any) -> dict[str, Any]:
    return dict(json.loads(booster.save_config())["learner"])


def known(booster: Any) -> dict[int, Known]:
    positions = [j for j, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    stored = []
    if positions and hasattr(booster, "get_categories"):  # Kept since XGBoost 3.1.
        categories = booster.get_categories(export_to_arrow=True)
        stored = [] if categories.empty() else [levels for _, levels in categories.to_arrow()]
    from_frame = booster.feature_names is not None
    return {j: Known(tuple(stored[j].to_pylist()) if stored else (), from_frame) for j in positions}


def signature(booster: Any) -> Signature:
    learner, names = _learner(booster), booster.feature_names
    objective, classes = learner["objective"]["name"], int(learner["learner_model_param"]["num_class"])
    return Signature(
        names and tuple(names),
        None if names else booster.num_features(),
        {names[j] if names else j: each for j, each in known(booster).items()},
        tuple(range(2 if objective.startswith("binary:") else classes)),
        _TASKS.get(objective),
    )


class XGBoostModel(Model):
    def __init__(self, booster: Any, schema: Schema, task: Task) -> None:
        learner, best = _learner(booster), booster.attr("best_iteration")
        self.kind, self.objective = learner["gradient_booster"]["name"], learner["objective"]["name"]
        self.source = booster.copy() if best is None or self.kind == "gblinear" else booster[: int(best) + 1]
        self.source.set_attr(best_iteration=None)
        self.schema, self.task = schema, task
        self.cannot_refit = "" if self.kind == "gbtree" else f"A native {self.kind} booster is not refitted."
        if not self.cannot_refit:
            self.settings = _settings(learner)
            if recovered := _lost_settings(self.source, self.settings):
                self.settings |= recovered
                shown = ", ".join(f"{key} {value:g}" for key, value in recovered.items())
                self.notes = (
                    f"An XGBoost file holds no training settings. Refits use those that its trees show ({shown}), "
                    "and no sampling of rows or columns.",
                )

    @property
    def description(self) -> str:
        return "XGBoost booster"

    @property
    def thread_safe(self) -> bool:
        return True

    def predict(self, X: Floats) -> Floats:
        if self.objective in _GIVES_NO_PROBABILITIES:
            margin = self.source.predict(self._matrix(X), output_margin=True)
            return self._as_means(Task("binary" if margin.ndim == 1 else "multiclass").inverse_link(margin), len(X))
        if self.kind == "gblinear":
            return self._as_means(self.source.predict(self._matrix(X)), len(X))
        return self._as_means(self.source.inplace_predict(self.inputs(X)), len(X))

    def refit(self, sample: Sample, seed: int | None = None) -> Model:
        import xgboost

        if self.cannot_refit:
            return super().refit(sample, seed)
        data = self._matrix(
            sample.matrix(self.schema), label=self._fitting_target(sample), weight=fitting_weights(sample)
        )
        settings = self.settings | {"nthread": threads()} | ({} if seed is None else {"seed": seed})
        refitted = copy.copy(self)
        with warnings.catch_warnings(action="ignore"):
            refitted.source = xgboost.train(settings, data, self.source.num_boosted_rounds())
        return refitted

    def limit_threads(self) -> None:
        self.source.set_param({"nthread": threads()})

    def _matrix(self, X: Floats, **more: Any) -> Any:
        import xgboost

        types = self.source.feature_types if self.bare else None
        return xgboost.DMatrix(self.inputs(X), enable_categorical=True, feature_types=types, nthread=threads(), **more)


def _settings(learner: dict[str, Any]) -> dict[str, Any]:
    booster, objective = learner["gradient_booster"], dict(learner["objective"])
    settings = {"objective": objective.pop("name"), "seed": learner["generic_param"]["seed"]}
    settings |= {key: value for key, value in booster["tree_train_param"].items() if value not in ("", "()")}
    for alias in ("learning_rate", "reg_lambda", "reg_alpha", "min_split_loss"):
        settings.pop(alias, None)
    for section in objective.values():
        settings |= section
    return settings | {
        "tree_method": booster["gbtree_train_param"]["tree_method"],
        "num_parallel_tree": booster["gbtree_model_param"]["num_parallel_tree"],
        "num_class": learner["learner_model_param"]["num_class"],
    }


def _lost_settings(booster: Any, settings: dict[str, Any]) -> dict[str, float]:
    """What the trees show of the settings, where the booster claims defaults that they contradict.

    Gradients add up over a split. So for a node of weight w and cover H whose children are leaves of value v,
    the sum of v (H + lambda) over the leaves is eta w (H + lambda), which is linear in lambda, eta and their product.
    """
    if not (np.isclose(float(settings["eta"]), 0.3) and int(settings["max_depth"]) == 6):
        return {}
    first = booster[: min(_TREES_STUDIED, booster.num_boosted_rounds())]
    equations, depth, cover = [], 0, np.inf
    for tree in json.loads(first.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        left, right, hessian = tree["left_children"], tree["right_children"], tree["sum_hessian"]
        depths, value = {0: 0}, tree["split_conditions"]
        for node, children in enumerate(zip(left, right, strict=True)):
            if children[0] < 0 or node not in depths:
                continue
            depths |= dict.fromkeys(children, depths[node] + 1)
            cover = min(cover, *(hessian[child] for child in children))
            if all(left[child] < 0 for child in children):
                weight, pull = tree["base_weights"][node], sum(value[child] * hessian[child] for child in children)
                equations.append([weight * hessian[node], weight, -sum(value[child] for child in children), pull])
        depth = max(depth, *depths.values())
    if len(equations) < 3:
        return {}
    terms = np.array(equations)
    eta, _, penalty = np.linalg.lstsq(terms[:, :3], terms[:, 3], rcond=None)[0]
    if abs(eta - 0.3) < 0.005 and depth == 6:
        return {}
    eta, penalty = float(f"{max(eta, 1e-4):.3g}"), round(max(penalty, 0.0), 2)
    # Shallow trees never reach the least cover that was allowed, and a refit on fewer rows should still split.
    return {"eta": eta, "max_depth": depth, "lambda": penalty, "min_child_weight": float(np.floor(min(cover, 10)))}
