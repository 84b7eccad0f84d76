"""A fingerprint of a sample's whole content."""

import hashlib

import numpy as np

from secondline.data.sample import Sample


def sample_fingerprint(sample: Sample) -> str:
    content = hashlib.sha256(repr(sample.schema.columns).encode())
    for array in (*sample.values.T, sample.y, sample.weights):
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()
