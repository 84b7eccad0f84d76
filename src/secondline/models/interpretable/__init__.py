"""Models that a person can read, as scikit-learn estimators."""
