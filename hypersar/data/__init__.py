"""Logs, catalogues and splits, in numbers."""
