"""Where a model hides its levels: find the cells that cleaning would have taken from it."""

from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from secondline.case.conventions import SURE
from secondline.case.probing import MOST_SPELLINGS, NONSENSE, answer, asker
from secondline.core.arrays import Floats, Mask
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.data.typing import Known, infer_schema
from secondline.models.exposed import ExposedModel
from secondline.models.function import FunctionModel
from secondline.models.wrappers import is_a, library_of, unwrap
from secondline.stats.design import Design

if TYPE_CHECKING:
    from secondline.case.case import Case

ASKED_ROWS = 2_000
MOST_ASKED_COLUMNS = 200


def levels_of_their_own(case: "Case", sample: Sample, frame: pd.DataFrame) -> dict[str, Known]:
    """Adds the spellings that were merged, though their outcomes differ as the model's answers for them do.

    A model treats its base level as it treats an unknown label, so asking cannot tell that from a misspelling.
    """
    found = {}
    for name, known in case.known.items():
        if known.complete or not known.levels:
            continue
        column, codes = case.schema[name], sample.column(name)
        written = _cells(case, sample, frame[name])
        merged = [label for label in written[~np.isnan(codes)].value_counts().index if label not in column.levels]
        apart = []
        for label in merged[:MOST_SPELLINGS]:
            level = np.flatnonzero(codes == column.code_of(label))
            spelled, given = (written.iloc[level] == label).to_numpy(), case.predictions[sample.name][level]
            X = sample.matrix(case.model.schema, level[spelled][:ASKED_ROWS])
            if len(X) and (unmerged := asker(case.model, X, name)(label)) is not None:
                shift = (unmerged - given[spelled][:ASKED_ROWS]).mean(axis=0)
                along = np.dot(case.task.residual(sample.y[level], given), shift)
                apart += [label] if _higher_where(spelled, along, sample.design.take(level)) else []
        if apart:
            found[name] = replace(known, levels=(*known.levels, *apart))
    return found


def _higher_where(marked: Mask, values: Floats, design: Design) -> bool:
    shares = design.shares
    mark, values = marked - shares @ marked, values - shares @ values
    together = design.average(mark * values)
    # A few rows without an event have too little spread of their own, so the pooled spread must agree.
    pooled = np.sqrt((shares @ values**2) * (shares**2 @ mark**2))
    return together.value > NormalDist().inv_cdf(1 - SURE) * pooled and design.p_above(together) < SURE


def unheeded_numbers(case: "Case", sample: Sample, converted: list[str]) -> list[str]:
    """Inputs read as whole numbers or converted from text, for which the model answers as it does for nonsense."""
    model = case.model.inner if isinstance(case.model, ExposedModel) else case.model
    own_steps = (library_of(step) != "sklearn" or is_a(step, "FunctionTransformer") for step in unwrap(model.source)[0])
    if not (isinstance(model, FunctionModel) or any(own_steps)):
        return []
    inputs = model.schema.without([*case.roles.reserved, *case.identifiers])
    names = [each.name for each in inputs if not each.categorical and (each.integer or each.name in converted)]
    X, given = sample.matrix(case.model.schema, slice(ASKED_ROWS)), case.predictions[sample.name][:ASKED_ROWS]
    answers = {name: asker(case.model, X, name)(NONSENSE) for name in names[:MOST_ASKED_COLUMNS]}
    return [name for name, other in answers.items() if other is not None and np.allclose(other, given)]


def heeded_as_text(case: "Case", sample: Sample, cells: pd.Series) -> bool:
    """Whether the model's answers change when it gets a column as the file spells it, such as '02139'.

    `cells` are the first of the table that the sample came from.
    """
    positions = np.asarray(sample.positions)[:ASKED_ROWS]
    rows = np.flatnonzero(positions < len(cells))
    written = cells.iloc[positions[rows]]
    text = infer_schema([written.to_frame()])[0]
    model = case.model.with_schema(Schema(tuple(text if each.name == text.name else each for each in case.schema)))
    X = sample.matrix(case.model.schema, rows)
    X[:, model.schema.index(text.name)] = text.encode(written)
    other = answer(model, X)
    return other is not None and not np.allclose(other, case.predictions[sample.name][rows])


def lines_asked(sample: Sample) -> int:
    """How many lines of its file hold the rows that `heeded_as_text` tries, with room for titles and empty ones."""
    return 2 * (int(np.asarray(sample.positions)[:ASKED_ROWS].max()) + ASKED_ROWS)


def _cells(case: "Case", sample: Sample, cells: pd.Series) -> pd.Series:
    """Those of the rows that the sample kept."""
    if len(cells) == len(sample):
        return cells
    positions = pd.Index(case.origin.positions.get(sample.name, np.arange(len(cells))))
    return cells.iloc[positions.get_indexer(pd.Index(sample.positions))]
