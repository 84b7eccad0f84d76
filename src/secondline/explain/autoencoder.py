"""Two codes a row from a small autoencoder, which can follow a curved sheet that principal components fold."""

import warnings

import numpy as np

from secondline.core.arrays import Floats

HIDDEN, STEPS, MOST_FITTING_ROWS = 16, 300, 2000


def autoencoder_codes(centred: Floats, seed: int) -> Floats:
    """The narrow middle layer of a network that is trained to give back its own inputs."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    rows = centred[np.random.default_rng(seed).permutation(len(centred))[:MOST_FITTING_ROWS]]
    shape = (HIDDEN, 2, HIDDEN)
    network = MLPRegressor(hidden_layer_sizes=shape, activation="tanh", solver="lbfgs", max_iter=STEPS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.set_params(random_state=seed).fit(rows, rows)
    hidden = np.tanh(centred @ network.coefs_[0] + network.intercepts_[0])
    return np.tanh(hidden @ network.coefs_[1] + network.intercepts_[1])
