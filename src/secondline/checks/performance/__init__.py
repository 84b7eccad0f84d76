"""How good the model is, and whether another is better."""
