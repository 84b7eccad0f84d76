"""Read a file of applicants as the plan's own data is read."""

from dataclasses import replace
from pathlib import Path

from secondline.case.applicants import Applicants, code_applicants
from secondline.case.case import Case
from secondline.core.errors import BadInput
from secondline.data.numbers import require_same_unit
from secondline.data.options import Format, Wanted
from secondline.data.reading import read_table
from secondline.plan.plan import Plan

_OF_ONE_FILE = {"header", "columns", "skip_rows", "sheet", "separator"}


def read_applicants(path: Path, plan: Plan, case: Case) -> Applicants:
    """The column `decision.identifier` is in the frame as untouched text, unless the model takes it as a number."""
    inputs, identifier = case.model.schema, plan.decision.identifier
    text = [each.name for each in inputs if any(isinstance(level, str) for level in each.levels)]
    carried = [identifier] if identifier and identifier not in inputs else []
    numbers = tuple(each.name for each in inputs if each.kind == "numeric")
    wanted = Wanted((*inputs.names, *carried), (*text, *carried), numbers, empty_rows=True)
    format = plan.data.format
    try:
        table = read_table(path, Format(**format.model_dump(exclude=_OF_ONE_FILE, exclude_unset=True)), wanted)
        recognised = set(inputs.names) <= set(table.frame.columns)
    except BadInput:
        recognised = False
    if not recognised:
        # It may be laid out as the plan's own files are, which can only be told by those settings.
        table = read_table(path, format, wanted)
    for name in inputs.names:
        if name in table.doubts:
            raise BadInput(table.doubts[name])
    coded = code_applicants(table.frame, case)
    for name in set(table.percentages) & set(numbers):
        require_same_unit(name, coded.X[:, inputs.index(name)], case.test.column(name))
    return replace(coded, notes=tuple(table.notes))
