"""The `data` and `model` sections of a plan."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_serializer, model_validator

from secondline.case.case import Direction
from secondline.case.roles import DataRoles
from secondline.core.lists import Names, Values, as_list
from secondline.core.settings import Settings
from secondline.core.urls import masked
from secondline.data.options import Format
from secondline.data.splitting import Split

Url = Annotated[str, PlainSerializer(masked)]
"""Its password is masked in every dump."""
MLFLOW_URI = re.compile(r"(runs|models):/")


class Source(Settings):
    """Where rows come from. Plain text is a `path`."""

    path: Path | None = None
    """A file, a folder of Parquet files, or a pattern such as `loans-*.csv`, which stands for the newest match."""
    url: Url | None = Field(default=None, repr=False)
    """A SQLAlchemy URL. `${NAME}` stands for an environment variable."""
    query: str | None = None
    """A SQL query, in which `:as_of` is the date of the run."""
    format: Format | None = None
    """Settings of this table that differ from the `format` of all."""

    @model_validator(mode="before")
    @classmethod
    def _plain_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given

    @field_validator("path", mode="before")
    @classmethod
    def _no_url(cls, given: Any) -> Any:
        if isinstance(given, str) and "://" in given:
            raise ValueError("this is a URL, and no path. For a database, give `url` and `query`.")
        return given

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.url is None) or (self.url is None) != (self.query is None):
            raise ValueError("give either `path`, or `url` and `query`.")
        return self

    @model_serializer(mode="wrap")
    def _as_written(self, dump: Any) -> Any:
        return dump(self)["path"] if self.path and not self.format else dump(self)


class DataPlan(DataRoles):
    """The rows, and the roles of their columns."""

    path: Source | None = None
    """One table. It is split if `split` is given or the model is trained here. Otherwise all of it is hold-out."""
    train: Source | None = None
    """The rows that the model was fitted on."""
    test: Source | None = None
    """The hold-out rows, which the model has not seen."""
    samples: dict[str, Source] = {}
    """Further hold-out samples by name, such as an out-of-time one. They may lack outcomes."""
    split: Split | None = None
    """How `path` is split: `random`, `group`, `time`, the name of a column, or the keys of a split."""
    test_share: float = Field(default=0.25, gt=0, lt=1)
    """The share of the rows that a split holds out."""
    format: Format = Field(default_factory=Format)
    """How the tables are written, where they do not show it."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.test is None) or (self.path and self.train):
            raise ValueError("give either `path`, or `train` and `test`.")
        if self.split and not self.path:
            raise ValueError("`split` divides one table: give it as `path`.")
        if self.split and self.split.by in ("group", "time") and not getattr(self, self.split.by):
            raise ValueError(f"a split by {self.split.by} needs the column in `{self.split.by}`.")
        if taken := {"train", "test", "path"} & set(self.samples):
            raise ValueError(f"a further sample cannot be called '{min(taken)}'.")
        return self

    @property
    def sources(self) -> dict[str, Source]:
        """By sample, with a table that is yet to be split as `path`."""
        given = {"path": self.path, "train": self.train, "test": self.test}
        return {name: source for name, source in given.items() if source} | self.samples

    def format_of(self, source: Source) -> Format:
        return self.format.model_copy(update=source.format.model_dump(exclude_unset=True) if source.format else {})


class ModelPlan(Settings):
    """The model under review, and what is known about it."""

    path: Path | None = None
    """A joblib, pickle, XGBoost, LightGBM or ONNX file, or an MLflow model's folder. Loading a pickle runs code."""
    uri: str | None = None
    """An MLflow model: `runs:/ID/NAME`, `models:/NAME/VERSION` or `models:/NAME@ALIAS`."""
    function: str | None = None
    """`file.py:name` or `package.module:name`: a function from a DataFrame to predictions."""
    scores: Names = ()
    """The column of the model's predictions or, for multiclass, one column for each class."""
    train: str | None = None
    """The name of a benchmark or an interpretable model, such as `lightgbm`, to train here and then review."""
    tracking_uri: Url | None = Field(default=None, repr=False)
    """The MLflow store that holds `uri`, if it is not the one that runs are logged to."""
    code: Annotated[tuple[Path, ...], BeforeValidator(as_list, json_schema_input_type=tuple[str, ...] | str)] = ()
    """Python files that define what a pickle took from the script that saved it."""
    features: Names | None = None
    """The inputs in order, for a model that does not name them. Default: every column without another role."""
    classes: Values = ()
    """The target's label for each of the model's classes, in the model's order, if it was fitted on other labels."""
    predicts: Literal["rate", "total"] | None = None
    """Whether the output already allows for the exposure or offset (`total`) or not (`rate`)."""
    monotone: dict[str, Direction] = {}
    """For each feature named, the direction in which the prediction should move as the feature rises."""
    feature_groups: dict[str, Names] = {}
    """Features that are explained together, by the name of the group."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.path, self.uri, self.function, self.scores, self.train))) != 1:
            raise ValueError("give exactly one of `path`, `uri`, `function`, `scores` and `train`.")
        if self.uri and not MLFLOW_URI.match(self.uri):
            raise ValueError("`uri` must start with runs:/ or models:/.")
        if self.function and not re.fullmatch(r".+:[\w.]+", self.function):
            raise ValueError("`function` must be of the form file.py:name or package.module:name.")
        if self.train and (self.classes or self.predicts):
            raise ValueError("`classes` and `predicts` describe a fitted model, and this one is trained here.")
        return self

    @field_validator("uri", "tracking_uri")
    @classmethod
    def _trimmed(cls, given: str | None) -> str | None:
        return given and given.strip()

    @field_validator("uri")
    @classmethod
    def _no_store_inside(cls, given: str | None) -> str | None:
        if given and "://" in given:
            raise ValueError("this must name no host: give the store in `tracking_uri`.")
        return given
