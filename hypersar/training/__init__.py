"""Fit a model, keep its run folder, and survive being killed."""
