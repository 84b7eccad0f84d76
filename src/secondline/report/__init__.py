"""The results file and the report."""
