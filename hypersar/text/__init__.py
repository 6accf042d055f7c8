"""From query text to keywords and their vectors."""
