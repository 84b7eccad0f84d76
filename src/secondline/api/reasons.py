"""Adverse-action reasons."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from secondline.case.applicants import code_applicants
from secondline.case.case import Case
from secondline.case.decision import Decision
from secondline.core.errors import BadInput
from secondline.core.lists import as_list
from secondline.core.words import counted
from secondline.explain.players import positions_of
from secondline.models.adapt import receive
from secondline.models.function import FunctionModel
from secondline.reasons.notices import notices
from secondline.reasons.principal import require_decisions
from secondline.reasons.references import Reference

_NO_TARGET = "(outcome)"


def adverse_action_reasons(
    model: Any,
    applicants: pd.DataFrame,
    reference: str | int | Mapping[str, Any] | pd.Series | pd.DataFrame | None = None,
    *,
    threshold: float | None = None,
    high_score: Literal["bad", "good"] | None = None,
    most_reasons: int | None = None,
    reasons: Mapping[str, Any] | None = None,
    identifier: str | None = None,
    feature_groups: Mapping[str, Sequence[str]] | None = None,
    train: pd.DataFrame | None = None,
    positive: object = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The principal reasons for each declined applicant, one line a reason, as `secondline reasons` writes them.

    `model` is a Case, whose `decision` the keywords override, or a fitted model or function. `reference` is
    "all" (the default), "just_accepted", "accepted" or "boundary", for which a bare model needs `train`; one
    row; or several rows, over which contributions are averaged. `row` is a position in `applicants`.
    """
    applicants = pd.DataFrame(applicants)
    if isinstance(reference, pd.DataFrame) and len(reference) == 1:
        reference = reference.to_dict("records")[0]
    if isinstance(reference, pd.Series | Mapping):
        reference = {str(name): value for name, value in reference.items()}
    rows = reference if isinstance(reference, pd.DataFrame) else None
    case = copy.copy(model) if isinstance(model, Case) else _bare_case(model, applicants, reference, train, positive)
    if isinstance(model, Case) and (train is not None or positive is not None):
        raise BadInput("A Case has its own `train` and `positive`.")
    if isinstance(reference, dict):
        # A row taken from the data comes with columns that the model does not use.
        complete = set(case.model.schema.names) <= set(reference)
        reference = {name: value for name, value in reference.items() if name in case.model.schema or not complete}
    given: dict[str, Any] = {"threshold": threshold, "high_score": high_score, "most_reasons": most_reasons}
    given |= {"reasons": reasons, "identifier": identifier, "reference": reference if rows is None else None}
    override(case, feature_groups, **given)
    require_decisions(case)
    case, population = (case, None) if rows is None else _population(case, rows)
    found = notices(code_applicants(applicants, case), seed, population)
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    found.table.attrs["summary"] = " ".join(found.summary)
    return found.table


def override(case: Case, feature_groups: Mapping[str, Sequence[str]] | None = None, **settings: Any) -> None:
    """Change a Case's groups, and those settings of its decision that are not None."""
    changed = {key: value for key, value in settings.items() if value is not None}
    known_groups = [*case.feature_groups, *(feature_groups or ())]
    case.decision = Decision.parse(case.decision.model_dump(exclude_unset=True) | changed, "decision")
    if feature_groups is not None:
        case.feature_groups = {name: tuple(map(str, as_list(each))) for name, each in feature_groups.items()}
        positions_of(case.schema, sum(case.feature_groups.values(), ()))
    case.decision.require_fit(case.task, case.schema.names, known_groups)


def _population(case: Case, rows: pd.DataFrame) -> tuple[Case, Reference]:
    """The rows as a reference, and the Case with any levels that only they have."""
    coded = code_applicants(rows, case)
    if not len(rows) or (coded.causes != "").any():
        raise BadInput(f"The reference cannot be scored: {next(filter(None, coded.causes), 'it has no rows.')}")
    return coded.case, Reference("given", counted(len(rows), "given row"), coded.X, np.ones(len(rows)))


def _bare_case(model: Any, applicants: pd.DataFrame, reference: Any, train: pd.DataFrame | None, positive: Any) -> Case:
    """A Case without outcomes, on whatever rows there are to compare with."""
    if train is None and not isinstance(reference, pd.DataFrame | dict):
        raise BadInput("This reference is built from the training rows: give `train`, or a row as the `reference`.")
    rows = train if train is not None else reference
    if isinstance(rows, dict):
        rows = pd.DataFrame([{label: rows[str(label)] for label in applicants.columns if str(label) in rows}])
        rows = _typed_as(rows, applicants)
    received = receive(model)
    classes, function = received.signature.classes, received.build is FunctionModel
    if function:
        rows = rows[[label for label in rows.columns if label in applicants.columns]]
    task = None if classes else "binary" if function and _gives_probabilities(model, rows) else "regression"
    return Case(model, test=rows, target=_NO_TARGET, task=task, positive=positive, missing_outcomes="allow")


def _typed_as(row: pd.DataFrame, applicants: pd.DataFrame) -> pd.DataFrame:
    """A model fitted on pandas categories needs them, and a bare value has lost them."""
    kept = [label for label in row.columns if isinstance(applicants[label].dtype, pd.CategoricalDtype)]
    return row.astype({label: applicants[label].dtype for label in kept})


def _gives_probabilities(function: Any, rows: pd.DataFrame) -> bool:
    scores = np.asarray(function(rows), dtype=float)
    return bool(((scores >= 0) & (scores <= 1)).all())
