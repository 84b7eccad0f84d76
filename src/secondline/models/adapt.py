"""Turn whatever a user hands in into a Model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from secondline.core.errors import BadInput, nearest
from secondline.core.labels import LabelFinder, name_key, trimmed
from secondline.core.schema import Schema
from secondline.core.words import counted, listed
from secondline.data.target import Target
from secondline.data.typing import Known
from secondline.models import native_lightgbm, native_xgboost, onnx_graph, statsmodels_results
from secondline.models.estimator import EstimatorModel
from secondline.models.function import FunctionModel
from secondline.models.model import Model
from secondline.models.pyfunc import PyfuncFunction
from secondline.models.remembered import estimator_signature
from secondline.models.scores import ScoresModel
from secondline.models.signature import Signature
from secondline.models.wrappers import inner, is_a, library_of, unwrap


@dataclass(frozen=True)
class Scores:
    """Stands for a model whose predictions are columns of the data."""

    columns: tuple[str, ...]


@dataclass(frozen=True)
class Received:
    """A fitted model whose kind is known, before it has met any data."""

    source: Any
    signature: Signature
    build: Callable[[Any, Schema, Any], Model]

    def input_names(self, present: Sequence[str], choices: Sequence[Sequence[str]]) -> list[str]:
        """The data's names for the model's inputs.

        A model without names takes the first of `choices`, or the only one of the right length.
        """
        if self.signature.names is not None:
            return list(self.own_names(present))
        count = self.signature.count
        fitting = list(dict.fromkeys(tuple(choice) for choice in choices if count in (None, len(choice))))
        if not fitting or (len(fitting) > 1 and fitting[0] != tuple(choices[0])):
            raise BadInput(
                f"The model was fitted on {counted(count or 0, 'unnamed column')}, and the data offers "
                f"{len(choices[0]):,}: {listed(choices[0])}. List its inputs, in order, in `model.features`."
            )
        return list(fitting[0])

    def own_names(self, present: Sequence[str], where: str = "the data") -> dict[str, str]:
        """For each column that the model names, how it spells it."""
        keys: list[Callable[[str], str]] = [str, trimmed, name_key]
        if self.signature.respelled:
            keys.append(lambda name: re.sub(r"\W", "_", name).strip("_"))
        tiers = [(key, {key(name): name for name in reversed(present)}) for key in keys]
        found, absent = {}, []
        for own in self.signature.names or ():
            name = next((names[key(own)] for key, names in tiers if key(own) in names), None)
            if name is not None and name not in found:
                found[name] = own
            elif own not in self.signature.unused:
                absent.append(own)
        if absent:
            hint = nearest(absent[0], set(present) - set(found))
            raise BadInput(f"The model needs columns that {where} lacks: {listed(absent)}.{hint}")
        return found

    def known(self, inputs: Sequence[str]) -> dict[str, Known]:
        """What the model remembers of its categorical inputs, by the data's names."""
        own = self.own_names(inputs) if self.signature.names else {name: j for j, name in enumerate(inputs)}
        return {name: self.signature.known[key] for name, key in own.items() if key in self.signature.known}

    def model(self, schema: Schema, target: Target, classes: Sequence[Any] = ()) -> Model:
        """`schema` holds the inputs. `classes` are the labels of the outputs, where the user gave them."""
        own = self.own_names(schema.names)
        keys = {name: key for name, key in own.items() if key != name}
        inputs = Schema(tuple(replace(each, key=keys[each.name]) if each.name in keys else each for each in schema))
        model = self.build(self.source, inputs, target.task)
        model.bare = self.signature.count is not None
        if self.signature.classes and not target.task.classifies:
            raise BadInput(f"The model is a classifier, and the task is {target.task.name}.")
        positions = self._class_positions(target, classes) if target.task.classifies else ()
        if not isinstance(model, EstimatorModel):
            model.class_positions = positions
            if isinstance(model, FunctionModel):
                model.one_output_is_event = not classes
            return model
        if self.signature.classes and not hasattr(self.source, "predict_proba"):
            raise BadInput(f"The model ({model.description}) gives no probabilities: it has no `predict_proba`.")
        outputs = self.signature.classes or range(len(positions))
        model.labels = np.asarray([outputs[position] for position in positions])
        if len(own) < len(self.signature.names or ()):
            model.fitted_on = list(self.signature.names or ())
        return model

    def assumes_classes(self, target: Target, classes: Sequence[Any]) -> bool:
        """Whether the match of outputs to labels rests on a convention rather than on the labels."""
        return target.task.classifies and not classes and _by_label(self.signature.classes, target) is None

    def guesses_event(self, target: Target) -> bool:
        """Whether an output without a label could be either class's. With 0 and 1 as the labels, it is 1's."""
        return bool(self.signature.classes) or target.labels != (0, 1)

    def _class_positions(self, target: Target, declared: Sequence[Any]) -> tuple[int, ...]:
        own, count = self.signature.classes, len(target.labels)
        if declared and own and len(declared) != len(own):
            raise BadInput(f"`model.classes` has {counted(len(declared), 'label')}, and the model has {len(own)}.")
        if (positions := _by_label(declared or own, target)) is not None:
            return positions
        if declared or (own and own != tuple(range(count))):
            raise BadInput(
                f"The model's classes ({listed(map(trimmed, declared or own))}) are not the target's "
                f"({listed(target.task.classes)}). List the label of each of its outputs in `model.classes`."
            )
        # Class 1 of a numbered pair is the event, as is a lone score. Other outputs follow the sorted labels.
        lone = len(self.source) == 1 if self.build is ScoresModel else set(target.labels) != {0, 1}
        if count == 2 and (own or (lone and self.build is not FunctionModel)):
            return (0, 1)
        ordered = sorted(target.labels, key=lambda label: (isinstance(label, str), label))
        return tuple(ordered.index(label) for label in target.labels)


def _by_label(classes: Sequence[Any], target: Target) -> tuple[int, ...] | None:
    finder = LabelFinder(classes)
    positions = tuple(position for label in target.labels if (position := finder.find(label)) is not None)
    return positions if len(set(positions)) == len(target.labels) == len(classes) else None


def receive(source: Any) -> Received:
    source, library = inner(source), library_of(inner(source))
    if isinstance(source, Scores):
        return Received(source.columns, Signature(), ScoresModel)
    if library in ("onnx", "onnxruntime") or is_a(source, "ModelProto"):
        source = onnx_graph.OnnxGraph.of(source)
    if isinstance(source, onnx_graph.OnnxGraph):
        return Received(source, onnx_graph.signature(source), onnx_graph.OnnxModel)
    if is_a(source, "Booster") and library == "xgboost":
        return Received(source, native_xgboost.signature(source), native_xgboost.XGBoostModel)
    if is_a(source, "Booster") and library == "lightgbm":
        return Received(source, native_lightgbm.signature(source), native_lightgbm.LightGBMModel)
    if library == "statsmodels" and hasattr(source, "model"):
        return Received(source, statsmodels_results.signature(source), statsmodels_results.StatsmodelsModel)
    if is_a(source, "PyFuncModel"):
        source = PyfuncFunction(source)
    if hasattr(source, "predict") or hasattr(source, "predict_proba"):
        _require_fitted(source)
        return Received(source, estimator_signature(source), EstimatorModel)
    if callable(source) and not isinstance(source, type):
        names = getattr(source, "feature_names_in_", None)
        return Received(source, Signature(None if names is None else tuple(names)), FunctionModel)
    parts = f" It holds {listed(source)}: name a function in `model.function` that puts them together."
    raise BadInput(
        f"The model is a {type(source).__name__}, which has no `predict` and is no function."
        f"{parts if isinstance(source, dict) else ''}"
    )


def _require_fitted(estimator: Any) -> None:
    final = unwrap(estimator)[1]
    if library_of(final) in ("sklearn", "lightgbm", "xgboost"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(final)
        except NotFittedError:
            raise BadInput(f"The model ({type(final).__name__}) has not been fitted.") from None
