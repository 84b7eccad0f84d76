"""The outline that every form of the report is made from."""

from dataclasses import dataclass
from datetime import date

from secondline.core.outcome import Status
from secondline.core.words import counted, listed
from secondline.report.outline.entries import Entry, entries_of, idle_acceptances
from secondline.report.outline.related import Theme, themes_of
from secondline.report.outline.sections import CheckSection, StageSection, sections_of, tally
from secondline.report.record import Record

HOW_TO_READ = (
    "A finding (F) alleges a defect: it is both too clear to be chance and large enough to matter under the policy. "
    "An observation (O) alleges nothing. Where the rows were too few to tell, that is said, and is no pass. "
    "Intervals are at 95%."
)


@dataclass(frozen=True)
class Gap:
    """Something that the run does not settle."""

    state: str
    what: str
    reason: str


@dataclass(frozen=True)
class Outline:
    record: Record
    entries: list[Entry]
    themes: list[Theme]
    stages: list[StageSection]

    @property
    def checks(self) -> list[CheckSection]:
        return [check for stage in self.stages for check in stage.checks]

    @property
    def allegations(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.finding.alleges]

    @property
    def observations(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.finding.alleges]

    @property
    def headline(self) -> str:
        if not self.checks:
            return "No check could run."
        if not self.allegations:
            return f"No defect was found by the {counted(len(self.checks), 'check')} that ran."
        accepted = sum(entry.accepted for entry in self.allegations)
        standing = f" {accepted} {'is' if accepted == 1 else 'are'} accepted." if accepted else ""
        severities = {entry.finding.severity for entry in self.allegations}
        grades = f": {tally(self.allegations)}" if len(severities) > 1 else f" of {severities.pop()} severity"
        return f"{counted(len(self.allegations), 'finding')}{grades}.{standing}"

    @property
    def coverage(self) -> str:
        unrun = [check.status for stage in self.stages for check in stage.unrun]
        unsure = sum(bool(each.check.result and each.check.result.inconclusive) for each in self.checks)
        counts = {
            "had too few rows to tell": unsure,
            "could not run or did not apply": unrun.count(Status.SKIPPED),
            "crashed": unrun.count(Status.FAILED),
        }
        rest = [f"{times} {what}" for what, times in counts.items() if times]
        return "; ".join([f"{counted(len(self.checks), 'check')} ran", *rest]) + "."

    @property
    def problems(self) -> list[str]:
        """What the report itself lacks."""
        return [check.undrawn for check in self.checks if check.undrawn] + idle_acceptances(self.record)

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the first page."""
        crashed = [stage.title for stage in self.stages if stage.tone == "crashed"]
        crash = [f"This validation is incomplete: {listed(crashed, most=20)} crashed."] * bool(crashed)
        again = f"These findings were judged again under {self.record.rejudged}, not under the run's own policy."
        return crash + [again] * bool(self.record.rejudged) + self.problems

    @property
    def gaps(self) -> list[Gap]:
        """Crashes first, then what is inconclusive. Stages, or checks of a stage, that share a reason share a line."""
        gaps = []
        whole_stages: dict[tuple[str, str], list[str]] = {}
        for stage in self.stages:
            titles: dict[tuple[str, str], list[str]] = {}
            for check in stage.unrun:
                state = "Crashed" if check.status is Status.FAILED else "Not tested"
                titles.setdefault((state, check.reason), []).append(check.title)
            for each in stage.checks:
                if each.check.result and each.check.result.inconclusive:
                    titles.setdefault(("Inconclusive", each.check.result.inconclusive), []).append(each.check.title)
            if not stage.checks and (len(titles) <= 1 or stage.tone == "untested"):
                reasons = " ".join(why for _, why in titles) if len(titles) > 1 else stage.detail
                whole_stages.setdefault((stage.verdict, reasons), []).append(stage.title)
                continue
            gaps += [Gap(state, f"{stage.title}: {'; '.join(names)}", why) for (state, why), names in titles.items()]
        whole = [Gap(state, f"All of {listed(names, most=20)}", why) for (state, why), names in whole_stages.items()]
        return sorted(whole + gaps, key=lambda gap: (gap.state != "Crashed", gap.state != "Inconclusive"))

    def related_to(self, entry: Entry) -> list[Entry]:
        """Observations are related to allegations, but not to one another."""
        together = {each.label for theme in self.themes if entry in theme.entries for each in theme.entries}
        others = self.entries if entry.finding.alleges else self.allegations
        return [each for each in others if each.label in together and each is not entry]


def outline_of(record: Record, today: date | None = None) -> Outline:
    entries = entries_of(record, today or date.today())
    # Sections 1 and 2 are the summary, and the model and its data.
    return Outline(record, entries, themes_of(entries), sections_of(record, entries, first_number=3))
