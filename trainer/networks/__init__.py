"""The PyTorch modules: layer operations, latent codes, discriminators and critics."""
