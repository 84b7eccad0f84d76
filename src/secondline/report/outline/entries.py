"""Findings as the report lists them: numbered, with their size, certainty and standing in words."""

import re
from dataclasses import dataclass
from datetime import date

from secondline.checks.catalogue import built_in_checks, kinds_of
from secondline.core.finding import Finding
from secondline.core.words import listed, number, percent
from secondline.plan.review import Acceptance
from secondline.report.outline.sheets import p_figure, ranged_figure
from secondline.report.record import Record

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_GIST = re.compile(r"(?>.*?\b\d).*?\.(?= [A-Z])")
_NAME_THEN_FIGURE = re.compile(f"([{_RIGHT_TO_LEFT}])(?=[^A-Za-z{_RIGHT_TO_LEFT}]*[0-9])")


@dataclass(frozen=True)
class Entry:
    label: str
    """F1 for the first allegation, and O1 for the first observation."""
    finding: Finding
    place: str
    """The titles of its stage and check."""
    size: str
    certainty: str
    accepted: bool
    standing: str
    """What the plan says of it."""

    @property
    def identity(self) -> str:
        """As a plan names it, to accept it."""
        return identity(self.finding.kind, self.finding.features)

    @property
    def sentence(self) -> str:
        """With a left-to-right mark after an Arabic or Hebrew name, lest the figures that follow jump before it."""
        return _NAME_THEN_FIGURE.sub("\\1\u200e", self.finding.sentence)

    @property
    def gist(self) -> str:
        """For the summary: up to the end of the first sentence that holds a figure. The rest stands by the evidence."""
        # A column's name may hold a figure or a full stop of its own. A figure that stands alone may be either.
        masked = self.sentence
        for name in sorted(self.finding.features, key=len, reverse=True):
            masked = re.sub(rf"(?<![\w.]){re.escape(name)}(?![\w%]|[.,]\d)", "x" * len(name), masked)
        found = _GIST.match(masked)
        return self.sentence[: found.end()] if found else self.sentence

    def details(self, previous: "Entry | None" = None) -> list[tuple[str, str]]:
        """What stands under the sentence, beside the evidence. Advice that was just given is not repeated."""
        finding = self.finding
        advice = (
            "" if previous and previous.finding.advice == finding.advice and not finding.alleges else finding.advice
        )
        graded = [("Size", self.size), ("How sure", self.certainty)] if finding.alleges else []
        more = [("Same cause", "\n".join(finding.evidence.also)), ("What to try", advice)]
        return [(name, text) for name, text in [("Standing", self.standing), *graded, *more] if text]


def identity(kind: str, features: tuple[str, ...]) -> str:
    return f"{kind}: {', '.join(features)}" if features else kind


def entries_of(record: Record, today: date) -> list[Entry]:
    findings, acceptances = record.outcome.findings, record.review.accepted
    allegations = sum(finding.alleges for finding in findings)
    entries = []
    for position, finding in enumerate(findings, start=1):
        stage = record.outcome.stages[finding.stage]
        holding = record.acceptance(finding, today)
        named = holding or next((each for each in acceptances if each.names(finding)), None)
        entries.append(
            Entry(
                f"F{position}" if finding.alleges else f"O{position - allegations}",
                finding,
                " › ".join(dict.fromkeys([stage.title, stage.checks[finding.evidence.check].title])),
                _size(finding, record),
                _certainty(finding),
                holding is not None,
                _standing(named, finding, today) if named else "",
            )
        )
    return entries


def idle_acceptances(record: Record) -> list[str]:
    """An acceptance that names no finding is misspelt, or no longer needed, unless no check of its kind ran."""
    findings, unexamined = record.outcome.findings, kinds_of(built_in_checks()).keys() - record.kinds.keys()
    looked_for = (each for each in record.review.accepted if each.kind not in unexamined)
    idle = [each for each in looked_for if not any(map(each.names, findings))]
    names = listed((f"“{identity(each.kind, each.features)}”" for each in idle), most=20)
    return [f"The plan accepts {names}, which this run did not find."] if idle else []


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _size(finding: Finding, record: Record) -> str:
    size, measure = finding.evidence.size, finding.evidence.measure
    share = measure.startswith(("share ", "relative "))
    spell = percent if share else number
    value, interval = ranged_figure(size.value, size.low, size.high, share)
    text = f"{measure[:1].upper()}{measure[1:]}: {value}" + (f" (95% interval {interval})." if interval else ".")
    if not finding.alleges or finding.kind not in record.kinds:
        return text
    limits = record.policy.thresholds_of(record.kinds[finding.kind])
    grades = [f"{grade} from {spell(limit)}" for grade, limit in limits.model_dump().items() if limit < float("inf")]
    softened = limits.grade(size.value) is not finding.severity
    return f"{text} The policy grades it {listed(grades)}" + ("; the circumstances lower it." if softened else ".")


def _certainty(finding: Finding) -> str:
    p_value = finding.evidence.p_value
    if p_value is None:
        return "Measured directly, with no test of significance."
    figure = p_figure(p_value)
    return f"p {'' if figure.startswith('<') else '= '}{figure}, corrected for the number of tests in the stage."


def _standing(acceptance: Acceptance, finding: Finding, today: date) -> str:
    by, until = f" by {acceptance.by}" if acceptance.by else "", long_date(acceptance.expires)
    if acceptance.holds(finding, today):
        return f"Accepted{by} until {until}: {acceptance.reason}"
    if today > acceptance.expires:
        return f"Counts again: its acceptance{by} expired on {until}. The reason was: {acceptance.reason}"
    return f"Counts again: it was accepted{by} only up to {acceptance.up_to}. The reason was: {acceptance.reason}"
