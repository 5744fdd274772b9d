"""Distances and scores of shapes, independent of any model."""
