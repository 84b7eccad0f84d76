"""Build the Case and the Agenda that a plan describes. `folder` is where the plan's file lies."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from secondline.case.case import Case
from secondline.case.roles import Roles
from secondline.checks.agenda import Agenda
from secondline.checks.catalogue import load_check
from secondline.core.files import digest, file_digest
from secondline.core.runtime import derive_seed
from secondline.data.reading import read_table
from secondline.models.loading import load_model
from secondline.plan.plan import Plan
from secondline.plan.reading import read_policy
from secondline.stats.design import Design


def build_agenda(plan: Plan, folder: Path) -> Agenda:
    return Agenda(
        plan.stages,
        settings={name: settings or {} for name, settings in plan.checks.items()},
        own_checks=[load_check(folder / path) for path in plan.own_checks],
        policy=read_policy(folder / plan.policy) if plan.policy else None,
        seed=plan.seed,
    )


def build_case(plan: Plan, folder: Path) -> Case:
    frames: dict[str, Any] = _frames(plan, folder)
    return Case(
        load_model(folder / plan.model.path) if plan.model.path else plan.model.train,
        **frames,
        features=plan.model.features,
        monotone=plan.model.monotone,
        feature_groups=plan.model.feature_groups,
        decision=plan.decision.model_dump(exclude_unset=True),
        benchmarks=plan.benchmarks,
        seed=plan.seed,
        **{role: getattr(plan.data, role) for role in Roles.model_fields},
    )


def model_fingerprint(plan: Plan, folder: Path) -> str:
    """Changes whenever the model's content does."""
    return file_digest(folder / plan.model.path) if plan.model.path else digest(plan.model.train, plan.seed)


def _frames(plan: Plan, folder: Path) -> dict[str, pd.DataFrame]:
    paths = {"train": plan.data.train, "test": plan.data.test or plan.data.path}
    frames = {name: read_table(folder / path) for name, path in paths.items() if path}
    if not (plan.data.path and plan.model.train):
        return frames
    whole = frames["test"]
    plan.data.require_columns(list(whole.columns), "given")
    strata = pd.factorize(whole[plan.data.target], sort=True)[0]
    folds = Design.simple(len(whole)).folds(100, np.random.default_rng(derive_seed(plan.seed, "split")), strata)
    held = np.floor((folds + 1) * plan.data.test_share) > np.floor(folds * plan.data.test_share)
    return {"train": whole[~held], "test": whole[held]}
