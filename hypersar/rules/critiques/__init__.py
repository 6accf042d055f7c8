"""Items that have a liked keyphrase come first, and those that have a disliked one come last.

That is the method `default`, in `labels`. The others are the critiquing paper's, for comparison.
"""
