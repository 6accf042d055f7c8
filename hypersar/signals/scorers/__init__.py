"""What a fitted model leaves behind: arrays that score every item for a request."""
