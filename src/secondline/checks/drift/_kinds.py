"""The kinds of finding that this stage raises."""

from secondline.core.finding import Kind

COVARIATE_DRIFT = Kind(
    "covariate_drift",
    size="PSI against the baseline, less what chance gives",
    thresholds=(0.10, 0.25, 1.0),
    advice="Confirm that the data is collected as before, and that the model was meant for this population.",
)
CONCEPT_DRIFT = Kind(
    "concept_drift",
    size="share of the newer sample's loss that is due to the change",
    thresholds=(0.01, 0.03, 0.10),
    advice="Check that the outcome is defined and matured as before. If so, refit on recent rows.",
)
