"""Adverse-action reasons for 100,000 applicants of a 300-tree model, beside shap, and the error of estimated ones."""

import warnings

import numpy as np
import pandas as pd
import shap
from _common import TAIWAN_TARGET, print_table, seconds, taiwan
from xgboost import XGBClassifier

import secondline as sl
from secondline.api.inputs import as_model
from secondline.examples.adverse_action import MONOTONE, simulate
from secondline.explain.predictor import Predictor
from secondline.explain.shapley import baseline_shap
from secondline.models import MonotoneNetClassifier

APPLICANTS, THRESHOLD, TARGET = 100_000, 0.25, 0.5
SHAP_REFERENCES, SHAP_ROWS = 100, 500


def with_shap(model, applicants, reference, threshold):
    """The same job: decide with the model's own code, explain the declined, and rank."""
    declined = applicants[model.predict_proba(applicants)[:, 1] > threshold]
    explainer = shap.TreeExplainer(model, reference, feature_perturbation="interventional")
    values = explainer.shap_values(declined, check_additivity=False)
    return values, np.argsort(-values, axis=1)[:, :4]


def one_reference(models, applicants, inputs):
    for name, model in models.items():
        scores = model.predict_proba(inputs)[:, 1]
        reference = inputs.iloc[[scores.argmin()]]
        sl.adverse_action_reasons(model, applicants.head(200), reference, threshold=THRESHOLD)
        for threshold in (THRESHOLD, float(scores.min()) * 1.001):
            yield name, *_side_by_side(model, applicants, reference, threshold)


def _side_by_side(model, applicants, reference, threshold):
    found = {}
    ours = seconds(
        lambda: found.update(ours=sl.adverse_action_reasons(model, applicants, reference, threshold=threshold)), 2
    )
    theirs = seconds(lambda: found.update(theirs=with_shap(model, applicants, reference, threshold)[0]), 2)
    first = found["ours"].query("rank == 1")["contribution"].to_numpy()
    error = float(np.abs(first - found["theirs"].max(axis=1)).max())
    deciding = seconds(lambda: model.predict_proba(applicants))
    return f"{len(first):,}", deciding, ours, theirs, ours / theirs, f"≤ {TARGET}", error


def other_references(name, model, applicants, inputs):
    for reference in ("all", "just_accepted", "accepted", "boundary"):
        found = {}

        def work(rows=applicants, reference=reference, found=found):
            found["table"] = sl.adverse_action_reasons(model, rows, reference, threshold=THRESHOLD, train=inputs)

        work(applicants.head(200))
        taken = seconds(work)
        yield (
            name,
            reference,
            f"{found['table']['row'].nunique():,}",
            taken,
            found["table"].attrs["summary"].split(": ")[-1],
        )


def estimated(network, applicants, population):
    """Kernel SHAP against a population, beside the exact mean of its rows' contributions."""
    found = sl.adverse_action_reasons(network, applicants, population, threshold=THRESHOLD)
    declined = applicants.iloc[found["row"].unique()]
    model, X, _ = as_model(network, declined, others=[population])
    values = baseline_shap(Predictor(model, X), X, model.schema.encode(population), budget=np.inf).values
    exact = pd.DataFrame(values, found["row"].unique(), model.schema.names)
    errors = found["contribution"] - [exact.at[pair] for pair in zip(found["row"], found["feature"], strict=True)]
    same = (found.query("rank == 1")["feature"].to_numpy() == exact.idxmax(axis=1).to_numpy()).mean()
    return len(declined), len(population), float(np.sqrt((errors**2).mean())), float(same)


def network_study():
    rng = np.random.default_rng(0)
    accounts, risk = simulate(40_000, rng)
    network = MonotoneNetClassifier(monotone=MONOTONE, random_state=0).fit(accounts, rng.binomial(1, risk))
    return network, accounts, simulate(APPLICANTS, rng)[0]


def main():
    warnings.simplefilter("ignore")
    train, test, lightgbm = taiwan()
    inputs = train.drop(columns=["ID", TAIWAN_TARGET])
    xgboost = XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.05).fit(inputs, train[TAIWAN_TARGET])
    rng = np.random.default_rng(0)
    applicants = test[inputs.columns].sample(APPLICANTS, replace=True, random_state=0).reset_index(drop=True)
    amounts = [name for name in inputs if "AMT" in name]
    applicants[amounts] = (applicants[amounts] * rng.lognormal(0, 0.1, (APPLICANTS, len(amounts)))).round().astype(int)
    models = {"LightGBM": lightgbm, "XGBoost": xgboost}
    header = ["Model", "Declined", "predict, in both (s)", "secondline (s)", "shap (s)", "Ratio", "Target", "Error"]
    print_table(header, one_reference(models, applicants, inputs))

    network, accounts, new = network_study()
    lines = [("LightGBM", lightgbm, applicants, inputs), ("Network", network, new, accounts)]
    header = ["Model", "Reference", "Declined", "Seconds", "Method"]
    print_table(header, (line for each in lines for line in other_references(*each)))

    few = applicants[lightgbm.predict_proba(applicants)[:, 1] > THRESHOLD].head(SHAP_ROWS)
    theirs = seconds(lambda: with_shap(lightgbm, few, inputs.head(SHAP_REFERENCES), THRESHOLD))
    print_table(["shap: declined", "References", "Seconds"], [(SHAP_ROWS, SHAP_REFERENCES, theirs)])
    header = ["Network: declined", "References", "RMS error (log-odds)", "Same first reason"]
    print_table(header, [estimated(network, new.head(800), accounts.head(200))])


if __name__ == "__main__":
    main()
