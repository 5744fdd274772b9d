"""Scoring trained models against reference shapes."""
