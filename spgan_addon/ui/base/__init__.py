"""Base classes and helpers for operators and panels."""
