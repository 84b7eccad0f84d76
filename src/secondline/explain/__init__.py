"""Post hoc explanation of any Model, on coded matrices."""
