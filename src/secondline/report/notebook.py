"""How outcomes, results and findings show themselves in a notebook."""

import base64
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from secondline.case.case import Case
from secondline.charts import Chart
from secondline.checks.step import Check
from secondline.core.errors import BadInput, nearest
from secondline.core.files import replacing
from secondline.core.finding import Finding
from secondline.core.outcome import Outcome
from secondline.core.showing import attach
from secondline.report.record import Record, fingerprints_of

if TYPE_CHECKING:
    from secondline.report.outline.whole import Outline


class Plots(list[Chart]):
    """Charts that display themselves. They are still images, so they survive export and need no extension."""

    def _repr_html_(self) -> str:
        from secondline.charts import still

        images = [base64.b64encode(still.svg(chart.spec).encode()).decode() for chart in self]
        return _render("plots", list(zip(self, images, strict=True)))

    def __repr__(self) -> str:
        return "\n".join(chart.title for chart in self) or "There is no chart."


def present(record: Record, own_checks: Sequence[Check] = (), case: Case | None = None) -> Outcome:
    """The record's Outcome, with a view on it and on each of its results and findings. Nothing is drawn yet."""
    whole = _OutcomeView(record, own_checks, case)
    attach(record.outcome, whole)
    for name, result in record.outcome.results.items():
        attach(result, _ResultView(whole, name))
    for position, finding in enumerate(record.outcome.findings):
        attach(finding, _FindingView(whole, position))
    return record.outcome


@dataclass(eq=False)
class _OutcomeView:
    record: Record
    own_checks: Sequence[Check]
    case: Case | None
    """Held for its fingerprints, which take a pass over the data and are needed only by a report."""
    _outline: "Outline | None" = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """A team's checks may not pickle, so their charts go in their place."""
        return {"record": self._adopted(), "own_checks": (), "case": None, "_outline": None}

    @property
    def outline(self) -> "Outline":
        from secondline.report.outline.whole import outline_of

        self._outline = self._outline or outline_of(self._adopted())
        return self._outline

    def html(self) -> str:
        return _render("outcome", self.outline)

    def plot(self, *names: str) -> Plots:
        known = [*self.record.outcome.stages, *self.record.outcome.results]
        for name in (each for each in names if each not in known):
            raise BadInput(f"This outcome has no stage or check called '{name}'.{nearest(name, known)}")
        mine = (each for each in self.outline.checks if not names or _within(each.check.name, names))
        charts = Plots()
        for section in mine:
            if section.undrawn and names == (section.check.name,):
                raise BadInput(section.undrawn)
            charts += [figure.chart for figure in section.figures]
        return charts

    def save(self, path: Path, name: str | None, template: Path | None) -> None:
        from secondline.report.folder import write_folder
        from secondline.report.forms import Report

        record = replace(self._adopted(), name=name or self.record.name)
        if path.suffix and not path.is_dir():
            content = Report(record, template).render(path.suffix[1:].lower())
            with replacing(path) as scratch:
                scratch.write_bytes(content)
        else:
            for problem in write_folder(record, path):
                warnings.warn(problem, stacklevel=3)

    def _adopted(self) -> Record:
        self.record.adopt(self.own_checks)
        self.record.fingerprints |= fingerprints_of(self.case) if self.case else {}
        self.own_checks, self.case = (), None
        return self.record


@dataclass(frozen=True, eq=False)
class _ResultView:
    whole: _OutcomeView
    check: str

    def html(self) -> str:
        return _render("result", next(each for each in self.whole.outline.checks if each.check.name == self.check))

    def plot(self, *tables: str) -> Plots:
        charts = self.whole.plot(self.check)
        known = [chart.table for chart in charts]
        for name in (each for each in tables if each not in known):
            raise BadInput(f"No chart of {self.check} draws a table called '{name}'.{nearest(name, known)}")
        return Plots(chart for chart in charts if not tables or chart.table in tables)


@dataclass(frozen=True, eq=False)
class _FindingView:
    whole: _OutcomeView
    position: int

    def html(self) -> str:
        return _render("finding", self.whole.outline.entries[self.position])

    def plot(self, *_: str) -> Plots:
        finding: Finding = self.whole.outline.entries[self.position].finding
        charts = self.whole.plot(finding.evidence.check)
        return Plots(chart for chart in charts if chart.table == finding.evidence.table) or charts


def _within(check: str, names: Sequence[str]) -> bool:
    return check in names or check.partition(".")[0] in names


def _render(sort: str, subject: object) -> str:
    from secondline.report.html import templates

    return templates().get_template("notebook.html").render(sort=sort, subject=subject)
