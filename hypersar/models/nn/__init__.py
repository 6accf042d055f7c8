"""Layers, kernels and losses."""
