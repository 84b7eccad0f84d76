"""Whether the model holds on rows unlike those that it has seen."""
