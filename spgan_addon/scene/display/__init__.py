"""The node groups and materials that draw shapes."""
