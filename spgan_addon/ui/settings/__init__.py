"""Property groups, preferences and the model catalogue."""
