"""A benchmark as an MLflow model that takes the data's own columns. The five standard ones load without secondline."""

from pathlib import Path

import mlflow.sklearn

from secondline.checks.shared.benchmarks import Benchmark
from secondline.core.libraries import library_versions
from secondline.models.benchmarks import INTERPRETABLE
from secondline.models.benchmarks.export import standalone

_NEEDED = ("scikit-learn", "pandas", "numpy", "lightgbm", "xgboost", "xgboost-cpu")
_FOR_INTERPRETABLE = ("secondline", "interpret-core")


def save_benchmark(benchmark: Benchmark, folder: Path) -> None:
    """Without an input example, which would be a row of the data."""
    model, versions = benchmark.model, library_versions()
    needed = (*_NEEDED, *(_FOR_INTERPRETABLE if benchmark.name in INTERPRETABLE else ()))
    mlflow.sklearn.save_model(
        standalone(model),
        str(folder),
        # The skops format refuses forests and boosters.
        serialization_format="cloudpickle",
        pip_requirements=[f"{name}=={versions[name]}" for name in needed if name in versions],
        pyfunc_predict_fn="predict_proba" if model.task.classifies else "predict",
        metadata={"inputs": model.schema.names, "classes": [str(each) for each in model.task.classes]},
    )
