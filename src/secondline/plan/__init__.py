"""The YAML plan, and the Case and Agenda built from it."""
