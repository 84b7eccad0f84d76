"""A model that is one decision tree, as rules."""

from secondline.case.case import Case
from secondline.charts import Chart, explanations
from secondline.checks import requirements
from secondline.checks.explanation.subject import NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.explain.rules import tree_rules
from secondline.models.wrappers import is_a, unwrap

MOST_RULES = 100


def measure(context: Context[Settings]) -> Result:
    study = Study(context)
    forest = study.predictor.require_forest()
    if any(study.schema[position].name in context.case.private for position in forest.owners.values()):
        raise NotApplicable("The tree tests an identifier or an ignored column, whose values may not be shown.")
    table = study.table(lambda each: tree_rules(each, study.X, study.weights, most=MOST_RULES))
    result = Result(tables={"rules": table}, rows=len(study.X), notes=list(study.subject.notes))
    result.metrics["leaves"] = leaves = forest.ensembles[0].leaf_count
    if leaves > MOST_RULES:
        result.notes.append(f"Of {leaves:,} leaves, the {MOST_RULES} with the most rows are listed.")
    return result


def _one_tree(case: Case) -> None:
    if not is_a(unwrap(case.model.source)[1], "BaseDecisionTree"):
        raise NotApplicable("The model is not a single decision tree.")


def draw(result: Result) -> list[Chart]:
    return explanations.by_output(result.tables["rules"], "rules", explanations.rules)


CHECK = Check(
    name="explanation.rules",
    title="The tree as rules",
    about=(
        "What does the tree predict for whom? Each leaf is one rule, with the conditions on a feature merged and "
        "given in the data's own units. Cuts are printed rounded, so a row right on one may fall on the other side."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.new_predictions, _one_tree],
    needs=NEEDS,
    order=35,
)
