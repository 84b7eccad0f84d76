"""How sure each prediction is."""
