"""The generators and their priors, written once for numpy and PyTorch."""
