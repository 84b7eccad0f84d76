"""Whether the reasons for a decline are sound."""
