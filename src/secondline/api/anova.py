"""One view of EBM, GAMI-Net, GAMI-Tree and tree ensembles of depth two."""

from typing import Any

import pandas as pd
from sklearn.utils.validation import _check_sample_weight

from secondline.api.inputs import as_model
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.words import listed
from secondline.explain.anova import anova_of
from secondline.explain.predictor import Predictor
from secondline.models.interpretable.anova import AdditiveEstimator, FunctionalAnova


def functional_anova(model: Any, X: pd.DataFrame, sample_weight: Any = None, *, label: Any = None) -> FunctionalAnova:
    """The model's main effects and pairs, purified on the rows of X.

    `label` is the class to explain. With two classes it is the second unless given.
    """
    if isinstance(model, AdditiveEstimator):
        return model.anova(X, sample_weight, label)
    several = len(getattr(model, "classes_", ())) > 2
    adapted, matrix, _ = as_model(model, X, positive=None if several else label)
    predictor = Predictor(adapted, matrix)
    if adapted.task.name == "multiclass":
        if str(label) not in adapted.task.classes:
            raise BadInput(f"Each class has its own effects. Give `label`, one of {listed(adapted.task.classes)}.")
        predictor = predictor.per_class()[adapted.task.classes.index(str(label))]
    weights = _check_sample_weight(sample_weight, matrix, dtype=float, ensure_non_negative=True)
    try:
        return anova_of(predictor, matrix, weights)
    except NotApplicable as reason:
        raise BadInput(str(reason)) from None
