"""A saved model in, rankings out. Nothing here imports torch."""
