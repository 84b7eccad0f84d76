"""Preprocessing of the coded matrix, from scikit-learn's own parts so that logged models load anywhere."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler

from secondline.core.schema import Schema

MOST_DUMMIES = 60


def with_dummies(schema: Schema, numbers: Any) -> ColumnTransformer:
    """Dummies for the commonest levels of each category, and the transformer `numbers` for the rest."""
    dummies = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=5,
        max_categories=MOST_DUMMIES,
        sparse_output=False,
        dtype=np.float32,
    )
    numeric = [position for position, column in enumerate(schema) if not column.categorical]
    return ColumnTransformer([("numbers", numbers, numeric), ("levels", dummies, schema.categorical)])


def scaled(schema: Schema, ranks: bool = False) -> ColumnTransformer:
    """Complete, standardised inputs. `ranks` first maps each number to its quantile, which tames skew."""
    impute = SimpleImputer(add_indicator=True, keep_empty_features=True)
    steps = [QuantileTransformer(n_quantiles=100, random_state=0)] if ranks else []
    return with_dummies(schema, make_pipeline(*steps, impute, StandardScaler()))
