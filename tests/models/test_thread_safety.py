import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from support.tree_models import encoded
from xgboost import XGBClassifier

from secondline.models.thread_safety import is_thread_safe


class OwnForest(RandomForestClassifier):
    pass


@pytest.mark.parametrize(
    ("estimator", "safe"),
    [
        (LGBMClassifier(), True),
        (make_pipeline(encoded(), XGBClassifier()), True),
        (make_pipeline(FunctionTransformer(np.log1p), LogisticRegression()), True),
        (CalibratedClassifierCV(RandomForestClassifier()), True),
        (OwnForest(), False),
        (LGBMClassifier(objective=lambda y, margin: (margin - y, y * 0 + 1)), False),
        (make_pipeline(encoded(FunctionTransformer(lambda X: X)), LogisticRegression()), False),
        (VotingClassifier([("a", LGBMClassifier()), ("b", LogisticRegression(solver="liblinear"))]), False),
        (make_pipeline(encoded(), GridSearchCV(LogisticRegression(), {"solver": ["lbfgs", "liblinear"]})), False),
        (GridSearchCV(LogisticRegression(), {"C": np.logspace(-2, 2, 5)}, cv=KFold()), True),
        (FrozenEstimator(OwnForest(2).fit([[0], [1]], [0, 1])), False),
        (SVC(), False),
        (CalibratedClassifierCV(), False),
    ],
)
def test_only_known_libraries_without_a_shared_random_stream_are_safe(estimator, safe):
    assert is_thread_safe(estimator) == safe
