"""Plain records shared by every layer."""
