"""From a text to shapes: parsing it, choosing the model and selecting seeds."""
