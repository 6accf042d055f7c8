"""What the models are put together from, beside the layer and the losses in `hypersar.nn`."""
