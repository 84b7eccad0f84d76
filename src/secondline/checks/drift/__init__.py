"""Whether the population or the outcomes have changed."""
