"""Model adapters, benchmarks and interpretable estimators."""
