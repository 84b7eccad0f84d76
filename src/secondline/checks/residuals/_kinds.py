"""The kinds of finding that several checks of this stage raise."""

from secondline.core.finding import Kind

_GAIN, _THRESHOLDS = "share of hold-out loss that correcting it removes", (0.01, 0.03, 0.10)

MISSED_EFFECT = Kind(
    "missed_effect", _GAIN, _THRESHOLDS, "Let the model follow this effect: transform or bin the feature, and refit."
)
MISSED_INTERACTION = Kind(
    "missed_interaction", _GAIN, _THRESHOLDS, "Add the interaction as a term of its own, or allow deeper trees."
)
WEAK_REGION = Kind(
    "weak_region",
    _GAIN,
    _THRESHOLDS,
    "Check these rows for a data fault or a different product. Give them a term or a model of their own.",
    explained_by=(MISSED_EFFECT.name, MISSED_INTERACTION.name),
)
NOISY_REGION = Kind(
    "noisy_region",
    size="root mean square of the Pearson residuals in the region, over that elsewhere",
    thresholds=(1.5, 2.0, 3.0),
    advice="Treat predictions for these rows as less certain. Only new information can reduce noise.",
)
