# A team's policy. Whatever it does not name keeps its default: see docs/findings.md.
thresholds:
  # The share of the model's loss that a benchmark removes.
  outperformed: {low: 0.02, medium: 0.05, high: 0.15}
false_alarms:
  # A stage's share of the chance that a sound model is accused. All together may not pass 0.05.
  performance: 0.01
