"""The principal reasons for a decline."""
