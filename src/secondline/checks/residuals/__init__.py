"""What the model misses, and where."""
