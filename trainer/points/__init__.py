"""Training SP-GAN, the point models."""
