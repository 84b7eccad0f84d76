"""Find where predictions are biased, and name the fewest columns that explain it."""
