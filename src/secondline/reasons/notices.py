"""The reasons for a whole file of applicants."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondline.case.applicants import Applicants
from secondline.core.errors import BadInput, nearest
from secondline.core.runtime import derive_seed
from secondline.core.words import counted, listed
from secondline.explain.predictor import Predictor
from secondline.reasons.lines import COLUMNS, reason_lines, with_unscored
from secondline.reasons.principal import NONE, Reasoner, Reasons
from secondline.reasons.references import Reference

CHECKED_ROWS = 2000
"""The tree engine is checked on this many of the Case's rows, and as many applicants."""


@dataclass(frozen=True)
class Notices:
    table: pd.DataFrame
    summary: list[str]
    warnings: list[str]


def notices(applicants: Applicants, seed: int, reference: Reference | None = None) -> Notices:
    case, decision = applicants.case, applicants.case.decision
    carried = _identifiers(applicants.frame, decision.identifier)
    rows = np.flatnonzero(decision.declines(applicants.predictions))
    declined = applicants.X[rows]
    known = case.test.matrix(case.model.schema, slice(CHECKED_ROWS))
    predictor = Predictor(case.model, np.vstack([known, declined[:: len(rows) // CHECKED_ROWS + 1]]))
    reasons = Reasoner(case, predictor, derive_seed(seed, "reasons")).reasons(declined, reference)
    lines = reason_lines(reasons, rows, applicants.predictions[rows], predictor.schema, decision, predictor.scale)
    table = with_unscored(lines, applicants.causes)
    if carried is not None:
        name = str(decision.identifier)
        table.insert(3, f"applicant_{name}" if name in COLUMNS else name, carried.array.take(table["row"].to_numpy()))
    unscored = int((applicants.causes != "").sum())
    summary = [
        f"{counted(len(applicants.X), 'applicant')}: {len(rows):,} declined, "
        f"{len(applicants.X) - len(rows) - unscored:,} accepted, {unscored:,} not scored.",
        *applicants.notes,
    ]
    if len(rows):
        method = f"Baseline SHAP in {predictor.scale}: {reasons.attribution.method}."
        summary.append(f"Compared with {reasons.reference.description}. {method}")
    return Notices(table, summary, _warnings(applicants, reasons))


def _identifiers(frame: pd.DataFrame, name: str | None) -> pd.Series | None:
    labels = {str(label): label for label in frame.columns}
    if name is not None and name not in labels:
        raise BadInput(f"The applicants have no column '{name}' (the identifier).{nearest(name, labels)}")
    return None if name is None else frame[labels[name]]


def _warnings(applicants: Applicants, reasons: Reasons) -> list[str]:
    causes = Counter(applicants.causes[applicants.causes != ""].tolist())
    warnings = [f"Not scored, {counted(count, 'row')}: {cause}" for cause, count in causes.most_common(5)]
    if bare := int((reasons.ranked[:, 0] == NONE).sum()):
        warnings.append(
            f"Nothing counts against {counted(bare, 'declined applicant')} beside this reference: choose "
            "just_accepted, accepted or boundary."
        )
    worded = applicants.case.decision.reasons
    cited = [reasons.names[player] for player in np.flatnonzero(reasons.cited.any(axis=0))]
    if worded and (unworded := [name for name in cited if name not in worded]):
        warnings.append(f"decision.reasons has no code or wording for {listed(unworded)}.")
    players = (reasons.players[name] for name in cited)
    inputs = {applicants.case.model.schema[j].name for columns in players for j in columns}
    if protected := [name for name in applicants.case.roles.protected if name in inputs]:
        warnings.append(f"Some reasons rest on a protected attribute: {listed(protected)}.")
    return warnings
