"""An ONNX graph as a model."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.cores import threads
from secondline.core.errors import BadInput, import_extra
from secondline.core.schema import Column, Schema
from secondline.data.typing import Known
from secondline.models.model import Model
from secondline.models.signature import Signature
from secondline.stats.task import Task

_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(string)": "object"}
_FLOAT32_SLACK = 1e-5


class OnnxGraph:
    """The graph's bytes, which can travel to a worker as a session cannot."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    @classmethod
    def of(cls, source: Any) -> "OnnxGraph":
        """From an `onnx.ModelProto` or an `onnxruntime.InferenceSession`."""
        if hasattr(source, "SerializeToString"):
            return cls(source.SerializeToString())
        return cls(source._model_bytes or Path(source._model_path).read_bytes())

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxGraph, (self.content,)

    @cached_property
    def session(self) -> Any:
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads(), 4
        return runtime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])

    @cached_property
    def output(self) -> Any:
        """The probabilities or amounts: a classifier's label comes first, and is of no use here."""
        numbers = [each for each in self.session.get_outputs() if "float" in each.type or "double" in each.type]
        if not numbers:
            raise BadInput("The ONNX model gives labels only, and no probabilities or amounts.")
        return next((each for each in numbers if "prob" in each.name.lower()), numbers[0])


def signature(graph: OnnxGraph) -> Signature:
    inputs = graph.session.get_inputs()
    widths = [each.shape[1] if len(each.shape) > 1 else 1 for each in inputs]
    classes = _classes(graph)
    if len(inputs) == 1 and widths != [1]:
        return Signature(count=widths[0] if isinstance(widths[0], int) else None, classes=classes)
    if set(widths) != {1}:
        raise BadInput("The ONNX model must take one matrix, or one input for each column.")
    known = {each.name: Known(complete=False) for each in inputs if each.type == "tensor(string)"}
    return Signature(tuple(each.name for each in inputs), None, known, classes, respelled=True)


def _classes(graph: OnnxGraph) -> tuple[Any, ...]:
    """The labels that a converted classifier keeps in its nodes, or else the numbers of its outputs."""
    onnx = import_extra("onnx", "onnx")
    proto = onnx.load_from_string(graph.content).graph
    kept = [each for node in proto.node for each in node.attribute if each.name.startswith("classlabels_")]
    if kept:
        return tuple(kept[-1].ints) or tuple(label.decode() for label in kept[-1].strings)
    shape = graph.output.shape
    return tuple(range(shape[1])) if len(shape) == 2 and isinstance(shape[1], int) and shape[1] > 1 else ()


def _type_of(graph_input: Any) -> str:
    return _TYPES.get(graph_input.type) or str(graph_input.type).removeprefix("tensor(").removesuffix(")")


class OnnxModel(Model):
    cannot_refit = "An ONNX graph holds no recipe for training, so it cannot be refitted."

    def __init__(self, graph: OnnxGraph, schema: Schema, task: Task) -> None:
        self.source, self.schema, self.task = graph, schema, task

    @property
    def description(self) -> str:
        return "ONNX graph"

    def inputs(self, X: Floats) -> dict[str, Any]:
        wanted = self.source.session.get_inputs()
        if len(wanted) == 1 and len(self.schema) > 1:
            return {wanted[0].name: self.schema.decode_array(X).astype(_type_of(wanted[0]))}
        return {each.name: _feed(each, self.schema[j], X[:, j]) for j, each in enumerate(wanted)}

    def predict(self, X: Floats) -> Floats:
        outputs = self.source.session.run([self.source.output.name], self.inputs(X))[0]
        means = self._as_means(
            [list(row.values()) for row in outputs] if isinstance(outputs, list) else outputs, len(X)
        )
        if not self.task.classifies:
            return means
        # Sums of float32 votes land a hair outside the unit interval.
        return np.where(np.abs(means - 0.5) < 0.5 + _FLOAT32_SLACK, np.clip(means, 0, 1), means)


def _feed(graph_input: Any, column: Column, values: Floats) -> Any:
    kind = _type_of(graph_input)
    if kind == "object":
        # Converted imputers take the empty text for a missing one.
        fed = np.array([*map(str, column.levels), ""], dtype=object)[np.fmax(values, -1).astype(np.intp)]
    else:
        numbers = Schema((column,)).decode_array(values[:, None])[:, 0].astype(float)
        if not kind.startswith("float") and np.isnan(numbers).any():
            raise BadInput(f"its input '{column.name}' is an integer, which cannot be missing.")
        fed = (numbers if kind.startswith("float") else np.rint(numbers)).astype(kind)
    return fed.reshape((-1, 1)[: len(graph_input.shape)])
