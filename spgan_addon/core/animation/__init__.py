"""Interpolation between recipes, and its form as morph targets."""
