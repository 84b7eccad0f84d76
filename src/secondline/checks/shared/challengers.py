"""The fitted interpretable challengers, with honest predictions for the hold-out rows."""

from importlib.util import find_spec
from typing import Any

from pydantic import field_validator

from secondline.checks.shared.benchmarks import (
    BENCHMARKS,
    Benchmark,
    FittingSettings,
    collect,
    enough_to_train_on,
    fit_part,
    fitting_parts,
)
from secondline.checks.step import Context, Resource
from secondline.core.errors import NotApplicable, nearest
from secondline.core.lists import Names
from secondline.models.benchmarks import INTERPRETABLE

CHOICES = (*INTERPRETABLE, "linear")
NO_EBM = "EBM was left out, since it needs interpret-core: install secondline's 'interpretable' extra."


class Challengers(FittingSettings):
    models: Names = ("ebm", "gaminet")
    """Any of ebm, gaminet, gamitree, xnn, monotone_net and linear. GAMI-Tree runs only when named here."""

    @field_validator("models")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names or [""]:
            if name not in CHOICES:
                hint = nearest(name, CHOICES) or f" Choose from {', '.join(CHOICES)}."
                raise ValueError((f"there is no challenger called '{name}'." if name else "name at least one.") + hint)
        return tuple(dict.fromkeys(names))


class Lineup(dict[str, Benchmark]):
    """The challengers by name, and what to say of any that were left out."""

    notes: tuple[str, ...] = ()


def _available(context: Context[Challengers]) -> tuple[str, ...]:
    names = tuple(name for name in context.settings.models if name != "ebm" or find_spec("interpret"))
    if not names:
        raise NotApplicable(NO_EBM)
    return names


def _collect(context: Context[Any]) -> Lineup:
    fitted = Lineup(collect(context, _available(context)))
    left_out = [NO_EBM] * (len(fitted) < len(context.settings.models))
    fitted.notes = (*left_out, *{each.note for each in fitted.values() if each.note})
    return fitted


CHALLENGERS: Resource[Lineup] = Resource(
    name="challengers",
    settings=Challengers,
    requires=[enough_to_train_on],
    parts=lambda context: fitting_parts(context.case, _available(context)),
    work=fit_part,
    parts_read=BENCHMARKS.parts_read,
    measure=_collect,
)
