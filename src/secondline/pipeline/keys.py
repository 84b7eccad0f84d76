"""The key of each step's value in the cache. It covers all that the value depends on."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np

from secondline.checks.catalogue import built_in_checks, with_resources
from secondline.checks.execution import Receipt
from secondline.checks.step import Resource
from secondline.core.files import digest
from secondline.core.libraries import library_versions
from secondline.core.outcome import Status
from secondline.pipeline.validation import Validation
from secondline.pipeline.versions import code_fingerprint, installed_packages


class StepKey(NamedTuple):
    whole: str
    parts: str


class Keys(dict[str, StepKey]):
    """A step's key is made on first use, when all that it declares is settled.

    So a value computed while something that it wanted had crashed is not reused once that works.
    """

    def __init__(self, validation: Validation, receipts: Mapping[str, Receipt]) -> None:
        self._validation, self._receipts = validation, receipts
        self._built_in = set(with_resources(built_in_checks()))
        self._common = digest(code_fingerprint(), library_versions(), installed_packages(), validation.agenda.seed)

    def __missing__(self, name: str) -> StepKey:
        validation, agenda = self._validation, self._validation.agenda
        step = agenda.steps[name]
        own = digest(
            self._common,
            name,
            agenda.settings[name].model_dump_json(),
            agenda.asked_for(name),
            "" if name in self._built_in else validation.own_checks_fingerprint,
            [self._upstream(declared.name) for declared in (*step.needs, *step.wants)],
        )
        whole = digest(own, validation.case_fingerprint)
        self[name] = StepKey(whole, digest(own, self._read_by_parts(step) or whole))
        return self[name]

    def _upstream(self, name: str) -> str:
        receipt = self._receipts[name]
        return self[name].whole if receipt.status is Status.DONE else receipt.reason

    def _read_by_parts(self, step: Resource[Any]) -> str:
        if step.parts_read is None:
            return ""
        case = self._validation.case
        rows, schema = step.parts_read(case)
        # A group's code depends on which groups the other samples hold. Its rank among these rows does not.
        design = (rows.weights, rows.design.groups is not None and rows.design.units, rows.design.counts)
        content = (rows.name, tuple(map(rows.column, schema.names)), rows.y, rows.time, design)
        return _content((case.task, sorted(case.monotone.items()), schema.columns, content))


def _content(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return digest(value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest())
    if is_dataclass(value):
        return _content(tuple(getattr(value, field.name) for field in fields(value)))
    return digest([_content(each) for each in value] if isinstance(value, tuple) else value)
