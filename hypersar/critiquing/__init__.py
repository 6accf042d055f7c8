"""Re-ranking when someone says "less of this, more of that"."""
