"""Whether protected groups are treated alike, and if not, why."""
