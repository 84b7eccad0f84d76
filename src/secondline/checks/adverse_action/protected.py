"""Whether a protected attribute, or a proxy for one, is ever cited as a reason."""

import pandas as pd

from secondline.checks.adverse_action.declined import DECLINED, reasoner_of
from secondline.checks.fairness.association import ASSOCIATIONS
from secondline.checks.fairness.groups import has_protected
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.explain.players import players_of

PROTECTED_REASON = Kind(
    "protected_reason",
    size="share of declined rows for which a protected attribute is a principal reason",
    thresholds=(1e-6, 0.02, 0.10),
    advice="Take the attribute out of the model, unless compliance allows this use. Never hide it from the notice.",
)
PROXY_REASON = Kind(
    "proxy_reason",
    size="share of declined rows for which a proxy of a protected attribute is a principal reason",
    thresholds=(1e-6, 0.02, 0.10),
    advice="See the fairness stage for whether the proxy carries a disparity.",
)
_COLUMNS = ["feature", "attribute", "role", "share_cited", "low", "high"]


def measure(context: Context[Settings]) -> Result:
    case, declined, associations = context.case, context.need(DECLINED), context.optional(ASSOCIATIONS)
    schema, result = case.model.schema, declined.result()
    suspects = {(name, name): "" for name in case.roles.protected if name in schema}
    for each in associations.each if associations else ():
        if each.strong:
            suspects[each.feature, each.attribute] = f"AUC {number((1 + each.gini.value) / 2, 2)}"
    reasons, names = declined.reasons, {feature for feature, _ in suspects}
    if names - {name for name, columns in reasons.players.items() if len(columns) == 1}:
        # A group's wording must not hide a member, so each suspect plays alone here.
        groups = {group: [m for m in members if m not in names] for group, members in case.feature_groups.items()}
        apart = players_of(schema, {f"{group} (the rest)": members for group, members in groups.items()})
        reasons = reasoner_of(context, declined.most_references).reasons(reasons.X, reasons.reference, apart)
        result.notes.append("Protected attributes and proxies are ranked apart from their feature groups.")
    lines, by_feature = [], {}
    for (feature, attribute), strength in suspects.items():
        share = declined.share(reasons.cited[:, reasons.names.index(feature)])
        lines.append([feature, attribute, f"proxy ({strength})" if strength else "protected", *share.cells().values()])
        told = f"is a principal reason for {with_interval(share, percent)} of declined rows."
        if strength:
            attributes = [each for name, each in suspects if name == feature]
            sentence, about = f"{feature}, a proxy for {listed(attributes)}, {told}", (feature, *attributes)
            suspicion = Suspicion(PROXY_REASON.name, about, share, None, sentence, "cited", claim="observation")
        else:
            result.metrics[metric_key("protected", feature)] = share
            suspicion = Suspicion(
                PROTECTED_REASON.name, (feature,), share, None, f"Protected {feature} {told}", "cited"
            )
        by_feature[feature] = suspicion
    result.suspicions = list(by_feature.values())
    if lines:
        result.tables["cited"] = pd.DataFrame(lines, columns=_COLUMNS)
    elif associations:
        result.notes.append("No input is a protected attribute or a proxy for one.")
    if not associations:
        result.inconclusive = "The protected groups are too small to look for proxies."
    return result


CHECK = Check(
    name="adverse_action.protected",
    title="Protected attributes among the reasons",
    about=(
        "Is anyone declined chiefly for a protected attribute, or for an input that gives one away? A cited attribute "
        "is alleged, though some laws allow certain uses, such as of age. A cited proxy is an observation."
    ),
    measure=measure,
    requires=[has_protected],
    needs=[DECLINED, PREDICTOR],
    wants=[ASSOCIATIONS],
    kinds=[PROTECTED_REASON, PROXY_REASON],
    order=30,
)
