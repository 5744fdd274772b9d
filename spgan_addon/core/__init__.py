"""The engine, on numpy and scipy. It needs neither Blender nor PyTorch."""

from .common.errors import SpganError
from .models.registry import find_models, load_model

__all__ = ["SpganError", "find_models", "load_model"]
