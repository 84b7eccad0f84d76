"""What runs in child processes, each as `python -m`."""
