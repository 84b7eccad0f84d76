"""Whether the model agrees with what is known."""
