"""Conversion of shape files and procedural families into prepared sets."""
