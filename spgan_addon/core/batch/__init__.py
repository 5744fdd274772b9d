"""Batch jobs: their items, output files and manifest."""
