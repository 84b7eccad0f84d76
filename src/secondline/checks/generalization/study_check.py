"""A check whose first part designs a study of hold-outs, and whose other parts are its refits."""

from collections.abc import Callable, Sequence
from typing import Any

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.generalization import results
from secondline.checks.generalization.holdouts import HoldOutSettings, Study, contenders, losses_after_refit
from secondline.checks.generalization.rivals import POOR_EXTRAPOLATION, RIVALS
from secondline.checks.generalization.trials import second_opinion
from secondline.checks.shared.refit import REFIT
from secondline.checks.step import Check, Context, Part, Requirement, Resource
from secondline.models.benchmarks import known_benchmarks

STUDY = ("study",)


def study_check(
    key: str,
    design: Callable[[Context[Any]], Study],
    *,
    what: str,
    title: str,
    about: str,
    order: int,
    settings: type[HoldOutSettings],
    requires: Sequence[Requirement] = (),
    needs: Sequence[Resource[Any]] = (),
) -> Check:
    def parts(context: Context[Any]) -> list[Part]:
        if STUDY not in context.done:
            return [STUDY]
        fits = list(context.done[STUDY].fits(contenders(context)))
        return fits if fits[0] not in context.done else second_opinion(context, context.done[STUDY])

    def work(context: Context[Any], part: Part) -> Any:
        return design(context) if part == STUDY else losses_after_refit(context, context.done[STUDY], part)

    return Check(
        name=f"generalization.{key}",
        title=title,
        about=about,
        settings=settings,
        validate=_validate,
        requires=[requirements.refits, requirements.training_rows, *requires],
        needs=[REFIT, *needs],
        wants=RIVALS,
        parts=parts,
        work=work,
        measure=lambda context: results.read(context, context.done[STUDY], key),
        draw=lambda result: results.draw(result, what),
        kinds=[POOR_EXTRAPOLATION],
        order=order,
    )


def _validate(case: Case, settings: HoldOutSettings) -> None:
    known_benchmarks(settings.benchmarks or ())
