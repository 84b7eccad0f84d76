"""How closely the model follows its training outcomes."""
