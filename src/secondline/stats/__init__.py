"""Statistics on arrays: one kernel for each idea."""
