"""A model, its samples and the roles of the columns, put together."""
