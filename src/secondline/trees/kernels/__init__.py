"""Compiled loops. Each releases the GIL and is cached on disk after its first call."""
