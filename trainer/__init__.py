"""Preparing data, training and scoring. The add-on never imports this package."""
