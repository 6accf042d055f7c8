"""Plumbing that knows nothing of logs or rankings."""
