"""Peers of the checks that fit other models. Those are linear here, or get few rows, since EBM takes minutes."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, Ridge
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from peers import Contest
from peers.altered_rows import scores_of
from peers.diagnostics import bias_tests, boosted, log_losses, scored, small_tree

LINEAR = {"challengers": {"models": ["linear"]}}
LINEAR_BENCHMARK = {"benchmarks": ["linear"]}
EBM_ROWS = 5000
FEW_ROWS = {"challengers": {"models": ["ebm"], "most_rows": EBM_ROWS}}


def _challenger(study):
    """Test probabilities of a logistic regression with the best of five penalties."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    split = ShuffleSplit(1, test_size=0.2, random_state=0)
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["x16"]), remainder=numbers),
        LogisticRegressionCV(Cs=5, cv=split, scoring="neg_log_loss"),
    )
    return model.fit(study.train[study.inputs], study.train["bad"]).predict_proba(study.test[study.inputs])[:, 1]


def gain(study):
    y, own = study.test["bad"].to_numpy(), scores_of(study, study.test)

    def work():
        both = own, _challenger(study)
        ours, theirs = (log_losses(y, each) for each in both)
        metrics = [f(y, each) for f in (roc_auc_score, average_precision_score, brier_score_loss) for each in both]
        return metrics, 1 - ours.mean() / theirs.mean(), (theirs - ours).std() / theirs.mean() / np.sqrt(len(y))

    return work


def shapes(study):
    X, own = study.test[study.inputs], scores_of(study, study.test)

    def binned(count):
        numbers = X.drop(columns="x16").apply(pd.qcut, q=count, labels=False, duplicates="drop")
        return numbers.fillna(-1).assign(x16=X["x16"].cat.codes)

    def work():
        margins = logit(np.column_stack([own, _challenger(study)]).clip(1e-4, 1 - 1e-4))
        dummies = OneHotEncoder().fit_transform(binned(16))
        projection = Ridge().fit(dummies, margins)
        cells = binned(5).iloc[:, :30]
        left = pd.Series((margins - projection.predict(dummies)) @ [1, -1], X.index)
        return projection.coef_, [left.groupby([cells[a], cells[b]]).mean() for a, b in combinations(cells, 2)]

    return work


def effects(study):
    """With the settings that ours gives it, which are many times as quick as its own defaults."""
    from interpret.glassbox import ExplainableBoostingClassifier

    rows = study.train[:EBM_ROWS]
    rounds = {"smoothing_rounds": 200, "interaction_smoothing_rounds": 100, "early_stopping_rounds": 15}
    settings = {"interactions": 40, "outer_bags": 5, "learning_rate": 0.2, "max_leaves": 3, "reg_lambda": 1.0}
    machine = ExplainableBoostingClassifier(early_stopping_tolerance=1e-3, n_jobs=-1, **rounds, **settings)
    return lambda: machine.fit(rows[study.inputs], rows["bad"]).explain_global()


def edge(study):
    """The model's own bias, the terms in which the two differ, and the regions where the benchmark gains."""
    X, y, own = scored(study, study.test)

    def work():
        theirs, repaired = _challenger(study), (own + boosted(X, y - own)[0]).clip(1e-3, 1 - 1e-3)
        small_tree(X, log_losses(y, repaired) - log_losses(y, theirs), 2)
        if stats.ttest_rel(log_losses(y, own), log_losses(y, theirs), alternative="greater").pvalue < 0.05:
            bias_tests(X, logit(theirs) - logit(own.clip(1e-4, 1 - 1e-4)))

    return work


CONTESTS = [
    Contest("performance.comparison", "plain: scikit-learn", gain, case=LINEAR_BENCHMARK),
    Contest("residuals.benchmarks", "plain: scikit-learn, LightGBM", edge, case=LINEAR_BENCHMARK),
    Contest("interpretable.effects", "InterpretML", effects, ("function",), settings=FEW_ROWS),
    Contest("interpretable.gain", "plain: scikit-learn", gain, settings=LINEAR),
    Contest("interpretable.shapes", "plain: scikit-learn, pandas", shapes, settings=LINEAR),
]
