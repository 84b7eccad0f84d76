"""A feedforward ReLU network, with searched inputs and penalty, and early stopping on the task's loss."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from secondline.models.benchmarks.averaged_network import AveragedNetworkClassifier, AveragedNetworkRegressor
from secondline.models.benchmarks.preprocessing import scaled
from secondline.models.benchmarks.search import Search

LAYERS = (64, 32)
MOST_EPOCHS, PATIENCE = 150, 10
WORTHWHILE = 3e-4
"""An epoch that removes less than this share of the validation loss is no gain."""


def tune(search: Search) -> None:
    losses = {ranks: _attempt(search, ranks, penalty=0.01) for ranks in (False, True)}
    _attempt(search, min(losses, key=losses.__getitem__), penalty=0.3)


def _attempt(search: Search, ranks: bool, penalty: float) -> float:
    task = search.task
    prepare = scaled(search.schema, ranks)
    X, X_validation = prepare.fit_transform(search.X), prepare.transform(search.X_validation)
    network = _network(search, penalty)
    scaler = StandardScaler(with_mean=not task.log_link)
    y = search.fitting.y.astype(int) if task.classifies else scaler.fit_transform(search.fitting.y[:, None])[:, 0]
    trial = clone(network)
    best, epochs = math.inf, 1
    for epoch, _ in zip(range(1, MOST_EPOCHS + 1), trial.epochs(X, y, search.weights), strict=False):
        if task.classifies:
            predictions = search.wrap(trial).predict(X_validation)
        else:
            predictions = scaler.inverse_transform(trial.predict(X_validation)[:, None])[:, 0]
        if (loss := search.loss(predictions)) < best * (1 - WORTHWHILE):
            best, epochs = loss, epoch
        if epoch - epochs >= PATIENCE:
            break
    # The final fit has more rows in an epoch: keep the number of steps.
    epochs = math.ceil(epochs * max(len(X) / len(search.train), 0.25))
    network.set_params(max_iter=epochs)
    final = network if task.classifies else TransformedTargetRegressor(network, transformer=clone(scaler))
    model = search.wrap(Pipeline([("prepare", clone(prepare)), ("model", final)]))
    return search.record(best, model, layers=str(LAYERS), rank_inputs=ranks, penalty=penalty, epochs=epochs)


def _network(search: Search, penalty: float) -> Any:
    settings = {
        "hidden_layer_sizes": LAYERS,
        "alpha": penalty,
        "batch_size": int(np.clip(len(search.X) // 30, 16, 256)),
        "learning_rate_init": 0.01,
        "random_state": search.seed,
    }
    if search.task.classifies:
        return AveragedNetworkClassifier(**settings)
    return AveragedNetworkRegressor(loss="poisson" if search.task.log_link else "squared_error", **settings)
