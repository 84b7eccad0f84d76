"""How often each reason is given, whether everyone gets one, and a few applicants in full."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.case.case import Case
from secondline.case.decision import ReasonCode
from secondline.checks.adverse_action.declined import DECLINED, Declined
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.arrays import Ints
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.explain.predictor import Predictor
from secondline.reasons.lines import reason_lines
from secondline.reasons.principal import NONE

MOST_LISTED, MOST_STEPS = 30, 8
EXAMPLES = {"A narrow decline": 0.1, "A typical decline": 0.5, "A clear decline": 0.9}
_HOW_TO_READ = "Orange raises the score and blue lowers it; (the rest) sums the smaller steps. Dashed: the threshold."

NO_REASON = Kind(
    "no_reason",
    size="share of declined rows against whom nothing counts",
    thresholds=(0.001, 0.02, 0.10),
    advice="The reference scores worse than these applicants. Choose just_accepted, accepted or boundary instead.",
)
UNWORDED_REASON = Kind(
    "unworded_reason",
    size="share of declined rows with a reason that the plan gives no code or wording",
    thresholds=(0.001, 0.02, 0.10),
    advice="Add the feature to decision.reasons, or put it in a group that has a wording.",
)


def measure(context: Context[Settings]) -> Result:
    case, declined = context.case, context.need(DECLINED)
    reasons, shares, result = declined.reasons, declined.sample.design.shares, declined.result()
    result.notes.append(
        f"Compared with {reasons.reference.description}; baseline SHAP is {reasons.attribution.method}."
    )
    lines = []
    for player, name in enumerate(reasons.names):
        cited, code = reasons.cited[:, player], case.decision.reasons.get(name, ReasonCode())
        given = result.metrics[metric_key("given", name)] = declined.share(cited)
        if cited.any():
            lines.append(
                {"feature": name, "code": code.code, "wording": code.wording, **given.cells("share_given")}
                | {"share_first": shares @ (reasons.ranked[:, 0] == player)}
                | {"mean_contribution": np.average(reasons.against[cited, player], weights=shares[cited])}
            )
    if lines:
        table = pd.DataFrame(lines).sort_values("share_given", ascending=False, kind="stable", ignore_index=True)
        result.tables["frequency"] = table.head(MOST_LISTED)
    listed_part = (reasons.against * reasons.cited).sum(axis=1) / np.maximum(reasons.against.sum(axis=1), 1e-300)
    result.metrics |= {
        "declined": float(case.test.design.shares @ case.decision.declines(case.predictions["test"])),
        "reasons_each": declined.sample.design.mean(reasons.cited.sum(axis=1)),
        "explained": declined.sample.design.mean(listed_part),
        "without_reason": declined.share(reasons.ranked[:, 0] == NONE),
    }
    result.suspicions = _gaps(case, declined)
    positions = np.arange(len(shares)) if declined.sample.positions is None else declined.sample.positions
    result.tables["examples"] = _examples(case, context.need(PREDICTOR), declined, positions)
    every = reason_lines(reasons, positions, declined.scores, case.model.schema, case.decision, declined.scale)
    result.row_tables["reasons"] = every.drop(columns=["value", "reference_value"])
    return result


def _gaps(case: Case, declined: Declined) -> list[Suspicion]:
    """Observations, since they fault the plan's choices and not the model."""
    reasons = declined.reasons
    bare = declined.share(reasons.ranked[:, 0] == NONE)
    sentence = f"{with_interval(bare, percent)} of declined rows get no reason against {reasons.reference.description}."
    found = [Suspicion(NO_REASON.name, (), bare, None, sentence, "examples", claim="observation")]
    unworded = np.array([name not in case.decision.reasons for name in reasons.names]) & reasons.cited.any(axis=0)
    if case.decision.reasons and unworded.any():
        names = tuple(name for name, lacking in zip(reasons.names, unworded, strict=True) if lacking)
        share = declined.share(reasons.cited @ unworded)
        sentence = f"The plan has no wording for {listed(names)}, cited to {percent(share.value)} of declined rows."
        found.append(Suspicion(UNWORDED_REASON.name, names, share, None, sentence, "frequency", claim="observation"))
    return found


def _examples(case: Case, predictor: Predictor, declined: Declined, positions: Ints) -> pd.DataFrame:
    """The steps from the reference's score to the applicant's. No value of an input is shown."""
    reasons, against = declined.reasons, case.decision.against
    by_risk = np.argsort(against * declined.scores, kind="stable")
    cut_off = float(predictor.output_of(np.array(case.decision.threshold)))
    lines = []
    for row, title in {int(by_risk[int(level * len(by_risk))]): title for title, level in EXAMPLES.items()}.items():
        values = reasons.attribution.values[row]
        largest = np.argsort(-np.abs(values) - 1e9 * reasons.cited[row], kind="stable")[:MOST_STEPS]
        rank_of = {player: rank for rank, player in enumerate(reasons.ranked[row].tolist(), 1)}
        shown = sorted((j for j in largest if abs(values[j]) > 1e-9), key=lambda j: -against * values[j])
        steps = [(reasons.names[j], rank_of.get(j, np.nan), values[j]) for j in shown]
        rest = values.sum() - values[shown].sum()
        steps += [("(the rest)", np.nan, rest)] * bool(abs(rest) > 1e-9 or not steps)
        about = {"example": title, "row": int(positions[row]), "score": declined.scores[row]}
        ends = {"start": reasons.attribution.baseline[row], "cut_off": cut_off, "scale": declined.scale}
        lines += [about | {"feature": name, "rank": rank, "contribution": size} | ends for name, rank, size in steps]
    return pd.DataFrame(lines)


def draw(result: Result) -> list[charts.Chart]:
    drawn = []
    if "frequency" in result.tables:
        table = result.tables["frequency"].head(15)
        first = table[["feature"]].assign(share=table["share_first"], place="First reason")
        later = table[["feature"]].assign(share=table["share_given"] - table["share_first"], place="A later reason")
        both, title = pd.concat([first, later], ignore_index=True), "Share of declined rows"
        spec = charts.bars(both, label="feature", value="share", title=title, color="place", stacked=True, percent=True)
        drawn.append(charts.Chart("How often each reason is given", spec, "frequency"))
    for title, steps in result.tables["examples"].groupby("example", sort=False):
        head = steps.iloc[0]
        ranks = ["" if pd.isna(rank) else f"Reason {rank:.0f}: " for rank in steps["rank"]]
        spec = charts.waterfall(
            steps.assign(feature=[rank + name for rank, name in zip(ranks, steps["feature"], strict=True)]),
            label="feature",
            value="contribution",
            title=head["scale"].capitalize(),
            start=head["start"],
            end_label="Applicant",
            rule=head["cut_off"],
        )
        heading = f"{title}: test row {head['row']}, scored {number(head['score'])}"
        drawn.append(charts.Chart(heading, spec, "examples", _HOW_TO_READ))
    return drawn


CHECK = Check(
    name="adverse_action.frequency",
    title="The reasons given",
    about=(
        "Which reasons do declined applicants get? A reason given to nearly everyone tells an applicant little. Each "
        "waterfall leads from the reference's score to one applicant's: its largest adverse steps are the reasons."
    ),
    measure=measure,
    draw=draw,
    needs=[DECLINED, PREDICTOR],
    kinds=[NO_REASON, UNWORDED_REASON],
    order=10,
)
