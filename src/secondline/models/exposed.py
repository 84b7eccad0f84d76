"""A model whose own output is not yet on the scale of the Case's outcomes."""

import copy
from dataclasses import replace
from typing import Self

from secondline.core.arrays import Floats
from secondline.core.schema import Schema
from secondline.data.exposure import Exposure
from secondline.data.sample import Sample
from secondline.models.model import Model


class ExposedModel(Model):
    """Turns predicted totals into rates or, for a binary task, adds the offset to the log-odds."""

    def __init__(self, inner: Model, exposure: Exposure, schema: Schema) -> None:
        """`schema` is the Case's."""
        self.inner, self.exposure, self.task = inner, exposure, inner.task
        further = [] if inner.cannot_predict or exposure.column in inner.schema else [schema[exposure.column]]
        self.schema = Schema((*inner.schema.columns, *further))
        self.cannot_predict, self.cannot_refit, self.notes = inner.cannot_predict, inner.cannot_refit, inner.notes
        if self.task.classifies:
            self.cannot_refit = self.cannot_refit or "A classifier with an offset is not refitted."

    @property
    def description(self) -> str:
        return self.inner.description

    @property
    def thread_safe(self) -> bool:
        return self.inner.thread_safe

    def predict(self, X: Floats) -> Floats:
        own = self.inner.predict(X[:, : len(self.inner.schema)])
        return self._converted(own, X[:, self.schema.index(self.exposure.column)])

    def score(self, sample: Sample) -> Floats:
        return self._converted(self.inner.score(sample), sample.column(self.exposure.column))

    def refit(self, sample: Sample, seed: int | None = None) -> Model:
        if self.cannot_refit:
            return super().refit(sample, seed)
        values = sample.column(self.exposure.column)
        # Rounded so that even weights are even again, and whole counts whole.
        weights = (sample.weights / self.exposure.weight(values)).astype("float32").astype(float)
        totals = self.exposure.total(sample.y, values).round(12)
        refitted = copy.copy(self)
        refitted.inner = self.inner.refit(
            replace(sample, y=totals, design=replace(sample.design, weights=weights)), seed
        )
        return refitted

    def limit_threads(self) -> None:
        self.inner.limit_threads()

    def with_schema(self, schema: Schema) -> Self:
        recoded = super().with_schema(schema)
        recoded.inner = self.inner.with_schema(schema)
        return recoded

    def _converted(self, own: Floats, values: Floats) -> Floats:
        if self.task.classifies:
            return self.task.inverse_link(self.task.link(own) + values)
        return self.exposure.rate(own, values)
