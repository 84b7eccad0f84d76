"""Fingerprints of a Case's content."""

import hashlib

import numpy as np

from secondline.case.case import Case
from secondline.data.sample import Sample


def sample_fingerprint(sample: Sample) -> str:
    content = hashlib.sha256(repr(sample.schema.columns).encode())
    for array in (*sample.values.T, sample.y, sample.weights):
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()


def predictions_fingerprint(case: Case) -> str:
    """Shows a change in what a function reads, which no fingerprint of its code can."""
    content = hashlib.sha256()
    for predictions in case.predictions.values():
        # Threads may add in another order, which moves the last digits only.
        content.update(np.ascontiguousarray(predictions, dtype=np.float32).data)
    return content.hexdigest()
