"""The stages, in the order of the report."""

from dataclasses import dataclass

FALSE_ALARM_LIMIT = 0.05
"""The most that the shares of all stages may add up to."""


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    question: str
    false_alarms: float
    """Its default share of the chance that a sound model is accused. The shares add up to 4%, which
    leaves room for tests that are only approximate."""
    by_default: bool = True


STAGES = {
    stage.name: stage
    for stage in [
        Stage("data", "Data", "Is the data sound, and is the test fair?", 0.002),
        Stage("performance", "Performance", "How good is the model, and is another better?", 0.007),
        Stage("explanation", "Explanation", "What does the model rely on?", 0.0),
        Stage("consistency", "Consistency", "Does it agree with what is known?", 0.001),
        Stage("residuals", "Weaknesses", "What does it miss, and where?", 0.014),
        Stage("generalization", "Generalization", "Does it hold on rows unlike those it has seen?", 0.003),
        Stage("drift", "Drift", "Have the population or the outcomes changed?", 0.005),
        Stage("uncertainty", "Uncertainty", "How sure is each prediction?", 0.002),
        Stage("robustness", "Robustness", "Do small changes to the inputs move it?", 0.002),
        Stage("gdf", "Complexity", "How closely does it follow its training outcomes?", 0.0),
        Stage("fairness", "Fairness", "Are protected groups treated alike?", 0.003),
        Stage("adverse_action", "Adverse action", "Are the reasons for a decline sound?", 0.001),
        Stage("interpretable", "Interpretable challengers", "What does the black box buy?", 0.0, False),
    ]
}
