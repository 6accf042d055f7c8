"""From a request to a page of items. Start with `pipeline`, which runs the stages in turn."""
