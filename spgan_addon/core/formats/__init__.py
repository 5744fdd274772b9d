"""Model files, and encoders of shapes and images."""
