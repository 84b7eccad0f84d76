"""How a model's inner score, such as a linear predictor, relates to what it predicts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from secondline.core.arrays import Floats
from secondline.explain.decision import DECISION
from secondline.explain.predictor import Predictor


@dataclass(frozen=True)
class ScoreScale:
    """On the scale `name`, the prediction is `factor * score + shift`.

    Finding this from the predictions covers a rescaled target, a link, and an event that is the first class.
    """

    name: str
    factor: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, predictor: Predictor, X: Floats, score: Floats) -> "ScoreScale":
        if predictor.task.name == "multiclass":
            return cls("class score")
        means, plain = predictor.predict(X), predictor.on_response_scale().scale
        with np.errstate(all="ignore"):
            linked = {plain: means, "log-odds": logit(means), "log of the prediction": np.log(means)}
        if not np.ptp(score):
            return cls(predictor.scale, 1.0, float(predictor.output(X[:1])[0] - score[0]))
        for name in sorted(linked, key=lambda each: each != predictor.scale):
            # Far out, a probability has too few digits left to be compared.
            rows = np.isfinite(linked[name]) & ((name != "log-odds") | (np.abs(linked[name]) < 12))
            if rows.sum() > 1 and np.ptp(score[rows]):
                factor, shift = np.polyfit(score[rows], linked[name][rows], 1)
                if np.abs(factor * score[rows] + shift - linked[name][rows]).max() <= 1e-4 * np.ptp(linked[name][rows]):
                    return cls(name, float(factor), float(shift))
        return cls(DECISION, -1.0 if np.cov(score, means)[0, 1] < 0 else 1.0)
