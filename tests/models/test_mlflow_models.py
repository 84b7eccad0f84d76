"""Models behind MLflow URIs, from a real store."""

import os
import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from support.studies import FEATURES, case_of, loans, logistic

from secondline.core.errors import BadInput

BOOK = loans(120)
MODEL = logistic(BOOK[FEATURES], BOOK["bad"])
LOG = """
import pickle, sys, mlflow
model, frame = pickle.load(sys.stdin.buffer)
mlflow.set_tracking_uri("sqlite:///store.db")

class Vendor(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        self.factor = float(open(context.artifacts["factor"]).read())

    def predict(self, context, model_input):
        return self.factor * model_input["rate"] + 0.01 * model_input["children"]

open("factor.txt", "w").write("2")
with mlflow.start_run() as run:
    plain = {"pip_requirements": [], "registered_model_name": "pd"}
    mlflow.sklearn.log_model(model, name="model", serialization_format="cloudpickle", **plain)
    signature = mlflow.models.infer_signature(frame[["rate", "children"]].astype(float))
    vendor = {"python_model": Vendor(), "artifacts": {"factor": "factor.txt"}, "signature": signature}
    mlflow.pyfunc.log_model(name="vendor", **vendor, **plain)
mlflow.MlflowClient().set_registered_model_alias("pd", "champion", 1)
open("run", "w").write(run.info.run_id)
"""
pytestmark = pytest.mark.servers


def test_uris_give_the_models_and_their_versions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    subprocess.run([sys.executable, "-c", LOG], input=pickle.dumps((MODEL, BOOK)), cwd=tmp_path, check=True)

    def case_for(uri, store="sqlite:///store.db"):
        return case_of(tmp_path, {"uri": uri, "tracking_uri": store}, train=BOOK, test=BOOK)

    logged, champion = case_for(f"runs:/{(tmp_path / 'run').read_text()}/model"), case_for("models:/pd@champion")
    np.testing.assert_allclose(
        champion.model.refit(champion.train).score(champion.test), MODEL.predict_proba(BOOK[FEATURES])[:, 1]
    )
    assert logged.model_fingerprint == champion.model_fingerprint and champion.origin.registered == ("pd", "1")

    vendor = case_for("models:/pd/latest")
    assert vendor.origin.registered == ("pd", "2") and vendor.model_fingerprint != champion.model_fingerprint
    assert case_for("models:/pd/2").model_fingerprint == vendor.model_fingerprint
    with pytest.raises(BadInput, match="cannot be fetched"):
        case_for("models:/pd/9")
    with pytest.raises(BadInput, match="no MLflow store"):
        case_for("models:/pd/1", "sqlite:///typo.db")

    folder = next(path.parents[1] for path in tmp_path.rglob("artifacts/factor.txt"))
    assert case_of(tmp_path, {"path": str(folder)}, test=BOOK).model_fingerprint == vendor.model_fingerprint
    sent = cloudpickle.dumps(vendor.model)
    del vendor
    (tmp_path / "mlruns").rename(tmp_path / "moved")
    np.testing.assert_allclose(pickle.loads(sent).score(champion.test), 2 * BOOK["rate"] + 0.01 * BOOK["children"])
    assert not (tmp_path / "mlflow.db").exists() and "MLFLOW_TRACKING_URI" not in os.environ
