"""The hyperparameters of each preset, by their stored keys. docs/training.md describes them."""

import math
from collections.abc import Mapping
from typing import Any

from spgan_addon.core.common.errors import SpganError

Hyperparameters = dict[str, Any]

_POINT_FIT = {
    "fit_learning_rate": 3e-3,
    "code_learning_rate": 1e-3,
    "code_noise": 0.2,
    "code_norm_weight": 0.01,
    "fit_batch_size": 16,
    "fit_point_count": 256,
    "prior_spread": 0.5,
    "flow_start": 0.4,
    "flow_step_count": 3000,
    # Lambda of equation 4 and beta of equation 7. The paper gives none; the authors' code does.
    "discriminator_point_weight": 0.1,
    "generator_point_weight": 0.2,
}
PRESETS: dict[tuple[str, str], Hyperparameters] = {
    ("points", "paper"): _POINT_FIT
    | {
        "batch_size": 24,
        "generator_learning_rate": 1e-4,
        "discriminator_learning_rate": 1e-4,
        "generator_muon": 0,
        "discriminator_muon": 0,
        "decay_share": 0.0,
        "average_decay": 0.999,
        "neighbour_count": 20,
        "code_sigma": 1.0,
        "style_weight_sigma": 0.0,
        "moment_weight": 0.1,
    },
    ("points", "fast"): _POINT_FIT
    | {
        "batch_size": 12,
        "generator_learning_rate": 4e-4,
        "discriminator_learning_rate": 1e-3,
        "decay_share": 0.7,
        "adversarial_weight": 0.02,
        "gap_weight": 0.1,
    },
    ("voxels", "paper"): {
        "batch_size": 16,
        "generator_learning_rate": 1e-4,
        "discriminator_learning_rate": 1e-4,
        "generator_muon": 0,
        "discriminator_muon": 0,
        "decay_share": 0.0,
        "average_decay": 0.999,
        "critic_step_count": 5,
        "generator_width": 32,
        "critic_width": 32,
        "penalty_weight": 10.0,
        "orientation_count": 12,
    },
    ("voxels", "fast"): {
        "fit_learning_rate": 3e-3,
        "code_learning_rate": 1e-3,
        "code_noise": 0.15,
        "code_norm_weight": 0.05,
        "batch_size": 32,
        "generator_learning_rate": 4e-4,
        "discriminator_learning_rate": 5e-4,
        "decay_share": 0.7,
        "penalty_weight": 10.0,
        "adversarial_weight": 0.002,
        "soundness_weight": 0.06,
    },
}
# On CUDA these replace the values above, to amortise kernel launches. They are not tuned.
CUDA_PRESETS: dict[tuple[str, str], Hyperparameters] = {
    ("points", "fast"): {"fit_batch_size": 64, "batch_size": 48},
    ("voxels", "fast"): {"batch_size": 64},
}
# Inclusive. Other integers go from 1 to 4,096, and other floats from 0 to 1,000.
_RANGES = {
    "batch_size": (2, 4096),
    "fit_batch_size": (4, 4096),
    "neighbour_count": (1, 64),
    "orientation_count": (1, 36),
    "fit_point_count": (64, 2048),
    "generator_muon": (0, 1),
    "discriminator_muon": (0, 1),
    "generator_width": (8, 128),
    "critic_width": (8, 128),
    "flow_start": (0, 1),
    "flow_step_count": (1, 1_000_000),
    "decay_share": (0, 1),
    "average_decay": (0, 0.99999),
}


def resolve_hyperparameters(
    kind: str, preset: str, overrides: Mapping[str, float], device_type: str
) -> Hyperparameters:
    """Return the preset's values for `kind`, points or voxels, with the validated `overrides`."""
    values = dict(PRESETS[kind, preset])
    if device_type == "cuda":
        values |= CUDA_PRESETS.get((kind, preset), {})
    for key, value in overrides.items():
        if key not in values:
            raise SpganError(
                f"--set {key}: the {preset} preset for {kind} has no such hyperparameter; "
                f"it has {', '.join(values)}"
            )
        is_integer = isinstance(values[key], int)
        low, high = _RANGES.get(key, (1, 4096) if is_integer else (0, 1000))
        if not low <= value <= high or (is_integer and value != math.floor(value)):
            expected = "an integer" if is_integer else "a number"
            raise SpganError(
                f"--set {key}: expected {expected} from {low} to {high}, got {value:g}"
            )
        values[key] = int(value) if is_integer else value
    return values
