"""One module a command. Each defines `command`, and imports nothing heavy until it is called."""
