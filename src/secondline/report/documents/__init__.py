"""The report as Word, PDF and Excel files. None needs a browser."""
