"""The `data` and `model` sections of a plan."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from secondline.case.case import Direction
from secondline.case.roles import Roles
from secondline.core.settings import Settings


class DataPlan(Roles):
    path: Path | None = None
    """One file. It is split for a model trained here, and all hold-out for a fitted one."""
    train: Path | None = None
    test: Path | None = None
    test_share: float = Field(0.25, gt=0, lt=1)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.test is None) or (self.path and self.train):
            raise ValueError("give either `path`, or `train` and `test`.")
        return self


class ModelPlan(Settings):
    path: Path | None = None
    """A joblib or pickle file. Loading it runs code, so name only files that you trust."""
    train: str | None = None
    """The benchmark to train and review instead."""
    features: tuple[str, ...] | None = None
    monotone: dict[str, Direction] = {}
    feature_groups: dict[str, tuple[str, ...]] = {}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.train is None):
            raise ValueError("give exactly one of `path` and `train`.")
        return self
