"""Whether the features that should lead the model do."""

import math

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks.consistency.probe import Probe, one_score, require_names
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.arrays import draw_by_weight
from secondline.core.errors import BadInput
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed
from secondline.explain.players import players_of
from secondline.stats.design import Design, Statistic

MOST_LISTED = 15

MISSING_LEADER = Kind(
    "missing_leader",
    size="how far an expected leader's influence falls short of the last leading place, as a share of that",
    thresholds=(0.20, 0.50, 0.90),
    advice="See whether a correlated input has taken its place, and whether it reaches the model undamaged.",
)

NONE_LISTED = "The plan lists no leading features (set `expected` under checks: consistency.leaders)."


class LeaderSettings(Settings):
    expected: tuple[str, ...] = ()
    """Features, or feature groups, that should be among the most influential."""
    within: int | None = Field(None, ge=1)
    """How many places count as leading. By default two more than are expected."""
    rows: int = Field(5_000, ge=1)
    """The most test rows to try."""


def measure(context: Context[LeaderSettings]) -> Result:
    case, predictor, expected = context.case, context.need(PREDICTOR), context.settings.expected
    probe = Probe.draw(context, predictor, context.settings.rows)
    design, held, result = probe.sample.design, predictor.hold(probe.X), probe.result(case)
    others = probe.X[draw_by_weight(design.shares, len(probe.X), context.rng("others"))]
    players = players_of(predictor.schema, {k: members for k, members in case.feature_groups.items() if k in expected})
    moved = held.outputs((columns, others[:, columns]) for columns in players.values())
    influence = {name: design.average(np.zeros(len(design))) for name in expected} | {
        name: design.average(np.abs(each[0] - probe.output) / probe.spread)
        for name, each in zip(players, moved, strict=True)
    }
    ranking = sorted(influence, key=lambda name: (-influence[name].value, name in expected))
    within = context.settings.within or len(expected) + 2
    for name in expected:
        result.metrics[metric_key("leader", name, "rank")] = ranking.index(name) + 1
        rivals = [each for each in ranking if each != name]
        # Among few inputs every one leads, but one that the model ignores never does.
        places = within if influence[name].value else min(within, sum(influence[each].value > 0 for each in rivals))
        if 0 < places <= len(rivals):
            result.suspicions.append(_suspicion(name, rivals, places, influence, design))
    result.tables["influence"] = pd.DataFrame(
        {"rank": rank, "feature": name, "expected": name in expected, **design.estimate(influence[name]).cells()}
        for rank, name in enumerate(ranking, 1)
        if rank <= MOST_LISTED or name in expected
    )
    return result


def _suspicion(name: str, rivals: list[str], places: int, influence: dict[str, Statistic], design: Design) -> Suspicion:
    own = influence[name]
    # The claim is that at least `places` rivals are ahead, whichever they are (a partial conjunction).
    p_values = sorted(design.p_above(influence[rival] - own) for rival in rivals)
    p_value = min(1.0, p_values[places - 1] * (len(rivals) - places + 1))
    shortfall = design.estimate((own / influence[rivals[places - 1]]).scaled(-1, 1)).within(-math.inf, 1)
    ahead = [rival for rival in rivals if influence[rival].value > own.value]
    standing = f"it comes behind {listed(ahead)}" if own.value else "the model does not respond to it"
    sentence = f"{name} is expected among the leading features, but {standing}."
    return Suspicion(MISSING_LEADER.name, (name,), shortfall, p_value, sentence, "influence")


def _known(case: Case, settings: LeaderSettings) -> None:
    require_names("consistency.leaders", settings.expected, [*case.schema.names, *case.feature_groups])
    if settings.within and settings.within < len(settings.expected):
        raise BadInput("checks: consistency.leaders: `within` leaves fewer places than there are expected leaders.")
    for group in (name for name in settings.expected if name in case.feature_groups):
        if both := [name for name in case.feature_groups[group] if name in settings.expected and name != group]:
            raise BadInput(f"checks: consistency.leaders: expect either {both[0]} or its group {group}, not both.")


def draw(result: Result) -> list[charts.Chart]:
    title = "Mean move of the score, in its standard deviations"
    spec = charts.bars(result.tables["influence"], label="feature", value="value", title=title, highlight="expected")
    return [charts.Chart("Influence on the score", spec, "influence", "The expected leaders are highlighted.")]


CHECK = Check(
    name="consistency.leaders",
    title="Expected leading features",
    about=(
        "Do the features that lenders know to matter most lead the model? Influence is how far the score moves when a "
        "row takes another row's value, which needs no outcomes. Correlated features share it: expect their group."
    ),
    measure=measure,
    draw=draw,
    settings=LeaderSettings,
    idle=lambda settings: "" if settings.expected else NONE_LISTED,
    validate=_known,
    requires=[one_score],
    needs=[PREDICTOR],
    kinds=[MISSING_LEADER],
    order=30,
)
