"""Checks, the Resources that they share, and the Context that they run in."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from secondline.case.case import Case
from secondline.charts import Chart
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result
from secondline.core.runtime import derive_seed
from secondline.core.schema import Schema
from secondline.core.settings import Settings
from secondline.data.sample import Sample

T = TypeVar("T")
S = TypeVar("S", bound=Settings)
Part = tuple[Any, ...]
"""A few strings and integers that name one piece of a step's work."""
Requirement = Callable[[Case], object]
"""Raises NotApplicable, without computing anything, when a step has no meaning for the case."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Resource(Generic[T]):
    """Work that is done once, and that any check may declare a need of."""

    name: str
    measure: Callable[["Context[Any]"], T]
    settings: type[Settings] = Settings
    """Set under the step's name in a plan's `checks`."""
    requires: Sequence[Requirement] = ()
    unasked_requires: Sequence[Requirement] = ()
    """Further requirements, which hold unless the user listed the step or its stage."""
    idle: Callable[[Any], str] | None = None
    """From its settings, why it has nothing to do, or an empty string. It is then skipped."""
    validate: Callable[[Case, Any], None] | None = None
    """Raises BadInput, before anything runs, when the settings do not fit the case."""
    needs: Sequence["Resource[Any]"] = ()
    """Without these the step is skipped."""
    wants: Sequence["Resource[Any]"] = ()
    """These are used where they apply."""
    parts: Callable[["Context[Any]"], Sequence[Part]] | None = None
    """Lists pieces that can run side by side. It is asked again whenever all that it listed are in
    `context.done`, so it can ask for more until a precision is met. It must be cheap."""
    work: Callable[["Context[Any]", Part], Any] | None = None
    """Computes one part. `measure` runs last, and finds every part's value in `context.done`."""
    parts_read: Callable[[Case], tuple[Sample, Schema]] | None = None
    """The only rows and columns that `work` reads of the Case, besides its task and declared directions. The flow
    then reuses the parts when other rows or the model change. Without it they depend on the whole Case."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Check(Resource[Result]):
    """One method, named `stage.method`. Its Result is also a Resource for other checks."""

    title: str
    about: str
    """Two or three lines: what it asks, how to read it, and where it misleads."""
    draw: Callable[[Result], Sequence[Chart]] = lambda result: ()
    kinds: Sequence[Kind] = ()
    """The kinds of finding that it can raise."""
    order: int = 50
    """Its place in the stage's section of the report."""

    @property
    def stage(self) -> str:
        return self.name.partition(".")[0]


@dataclass(frozen=True)
class Context(Generic[S]):
    name: str
    case: Case
    settings: S
    run_seed: int
    fetch: Callable[[Resource[Any]], Any]
    done: Mapping[Part, Any] = field(default_factory=dict)
    absent: Collection[str] = ()

    def need(self, resource: Resource[T]) -> T:
        """The value of a declared Resource. It is shared: do not change it."""
        return self.fetch(resource)

    def optional(self, resource: Resource[T]) -> T | None:
        try:
            return self.fetch(resource)
        except NotApplicable:
            return None

    def has(self, resource: Resource[Any]) -> bool:
        """Whether a wanted Resource has a value, without loading it."""
        return resource.name not in self.absent

    def seed(self, *names: object) -> int:
        return derive_seed(self.run_seed, self.name, *names)

    def rng(self, *names: object) -> np.random.Generator:
        """The random stream of this step with these names: the same wherever and whenever it runs."""
        return np.random.default_rng(self.seed(*names))
