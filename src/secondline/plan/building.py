"""Build the Case and the Agenda that a plan describes. `folder` is where the plan's file lies."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from secondline.case.case import Case
from secondline.case.conventions import require_fractions
from secondline.case.guards import CannotScore
from secondline.case.origin import Origin
from secondline.case.roles import DataRoles
from secondline.case.spellings import heeded_as_text, lines_asked, unheeded_numbers
from secondline.checks.agenda import Agenda
from secondline.checks.catalogue import load_check
from secondline.core.errors import BadInput
from secondline.core.files import digest
from secondline.core.words import listed
from secondline.data.reading import has_own_types, release_read_memory
from secondline.models.adapt import receive
from secondline.models.loaded import Loaded
from secondline.models.loading import load_file, load_function
from secondline.models.mlflow_uri import load_uri
from secondline.models.signature import Signature
from secondline.plan.plan import Plan
from secondline.plan.reach import model_store
from secondline.plan.reading import read_policy
from secondline.plan.tables import Tables, read_start, read_tables


def build_agenda(plan: Plan, folder: Path) -> Agenda:
    return Agenda(
        plan.stages,
        settings={name: settings or {} for name, settings in plan.checks.items()},
        own_checks=[load_check(folder / path) for path in plan.own_checks],
        policy=read_policy(folder / plan.policy) if plan.policy else None,
        seed=plan.seed,
    )


def build_case(
    plan: Plan,
    folder: Path,
    *,
    as_of: date | None = None,
    tracking_uri: str | None = None,
    skip_training: bool = False,
) -> Case:
    """`as_of` chooses among dated files and is bound in queries.

    `tracking_uri` is the store of a `runs:/` or `models:/` URI where neither the plan nor the environment names one.
    """
    loaded = load_model(plan, folder, tracking_uri)
    fitted = not (plan.model.train or plan.model.scores)
    signature = receive(loaded.source).signature if fitted else Signature()
    tables = read_tables(plan, folder, as_of, signature)
    try:
        case = _case(plan, loaded, tables, (), skip_training)
    except CannotScore as refusal:
        # The model may do its own parsing of dates or amounts.
        measured = {plan.data.target, plan.data.weight, plan.data.exposure, plan.data.offset}
        if not (raw := sorted(set(tables.converted) - measured)):
            raise
        try:
            tables = read_tables(plan, folder, as_of, signature, raw)
            case = _case(plan, loaded, tables, raw, skip_training)
        except BadInput:
            raise refusal from refusal.__cause__
    if fitted:
        if labels := _labels_in_digits(plan, folder, as_of, signature, case, tables):
            raw = [*case.origin.as_text, *labels]
            tables = read_tables(plan, folder, as_of, signature, raw)
            tables.notes.append(
                f"The model heeds {listed(labels)} only as text, and gets the cells as they are written."
            )
            case = _case(plan, loaded, tables, raw, skip_training)
        for name in set(tables.percentages) & set(case.model.schema.names):
            require_fractions(case.model, next(iter(case.samples.values())), name)
    del tables
    release_read_memory()
    return case


def _labels_in_digits(
    plan: Plan, folder: Path, as_of: date | None, signature: Signature, case: Case, tables: Tables
) -> list[str]:
    """Columns that were read as numbers or dates, and that a model with hidden levels knows as text."""
    sample, source = next(iter(case.samples.values())), next(iter(plan.data.sources.values()))
    if source.path is None or has_own_types(folder / source.path):
        return []
    if not (unheeded := unheeded_numbers(case, sample, tables.converted)):
        return []
    written = read_start(plan, folder, as_of, signature, unheeded, lines_asked(sample))
    return [name for name in unheeded if heeded_as_text(case, sample, written[name])]


def load_model(plan: Plan, folder: Path, tracking_uri: str | None = None) -> Loaded:
    model, code = plan.model, [folder / path for path in plan.model.code]
    if model.path:
        return load_file(folder / model.path, code, folder)
    if model.function:
        return load_function(model.function, folder, code)
    if model.uri:
        return load_uri(model.uri, model_store(plan, folder) or os.environ.get("MLFLOW_TRACKING_URI") or tracking_uri)
    return Loaded(model.train, digest(model.train, plan.seed) if model.train else digest(model.scores))


def _case(plan: Plan, loaded: Loaded, tables: Tables, raw: Sequence[str], skip_training: bool) -> Case:
    frames = dict(tables.frames)
    as_text = [name for source in plan.data.sources.values() for name in plan.data.format_of(source).as_text]
    origin = Origin(
        tables.sources,
        tables.positions,
        (*as_text, *raw),
        tuple(filter(None, [loaded.version_clash, *tables.notes])),
        loaded.version_clash,
        loaded.fingerprint,
        loaded.registered,
        skip_training,
    )
    roles = {role: getattr(plan.data, role) for role in DataRoles.model_fields}
    roles |= {"scores": plan.model.scores, "ignore": (*plan.data.ignore, *tables.untyped)}
    return Case(
        loaded.source,
        train=frames.pop("train", None),
        test=frames.pop("test"),
        samples=frames,
        features=plan.model.features or None,
        classes=plan.model.classes,
        predicts=plan.model.predicts,
        monotone=plan.model.monotone,
        feature_groups=plan.model.feature_groups,
        decision=plan.decision.model_dump(exclude_unset=True),
        benchmarks=plan.benchmarks,
        seed=plan.seed,
        origin=origin,
        **roles,
    )
