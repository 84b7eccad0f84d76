"""Fingerprints of a Case's content."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secondline.case.case import Case
from secondline.core.packed import PackedTexts
from secondline.data.sample import Sample


def sample_fingerprint(sample: Sample) -> str:
    """Unchanged by the levels that only other samples have."""
    content = hashlib.sha256()
    for column, values in zip(sample.schema, sample.values.T, strict=True):
        levels = []
        if column.categorical:
            values, used = pd.factorize(values)
            if isinstance(column.levels, PackedTexts):
                texts = column.levels.array.take(used.astype(int)).cast(pa.large_string())
            else:
                levels = [column.levels[code] for code in used.astype(int).tolist()]
                texts = pa.array([each for each in levels if isinstance(each, str)], pa.large_string())
                levels = levels if len(texts) < len(levels) else []
            lengths = pc.binary_length(texts).to_numpy()
            content.update(lengths.data)
            content.update(memoryview(texts.buffers()[2] or b"")[: lengths.sum()])
        content.update(repr((column.name, column.kind, levels)).encode())
        content.update(np.ascontiguousarray(values).data)
    for array in (sample.y, sample.weights):
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()


def predictions_fingerprint(case: Case) -> str:
    """Shows a change in what a function reads, which no fingerprint of its code can."""
    content = hashlib.sha256()
    for predictions in case.predictions.values():
        # Threads may add in another order, which moves the last digits only.
        content.update(np.ascontiguousarray(predictions, dtype=np.float32).data)
    return content.hexdigest()
