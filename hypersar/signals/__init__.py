"""Evidence for each item of a request. Nothing here needs torch."""
