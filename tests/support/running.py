"""Run checks so that a crash fails the test with its own traceback."""

from secondline.checks.agenda import Agenda
from secondline.checks.schedule import Schedule


def examine(case, *stages, seed=0, **settings_by_check):
    """As `sl.examine`. Pass settings as `**{"stage.check": {...}}`."""
    schedule = Schedule(case, Agenda(stages or None, settings=settings_by_check, seed=seed), {})
    outcome = schedule.run_here()
    traces = [receipt.trace for receipt in schedule.receipts.values() if receipt.trace]
    assert not traces, "\n".join(traces)
    return outcome


def allegations(outcome):
    return {finding.identity for finding in outcome.findings if finding.alleges}
