"""People of varied build and pose, from the Anny body model (Apache-2.0, on CC0 MakeHuman data)."""

from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from .primitives import FamilyShape, ParameterSampler, split_by_label

# A bone belongs to the first part that has one of these words in its name, or else to the torso.
BONE_KEYWORDS = {
    "head": ("head", "neck", "eye"),
    "arms": ("arm", "wrist", "finger", "metacarpal"),
    "legs": ("leg", "foot", "toe"),
}


@cache
def _load_body_model() -> tuple[Any, np.ndarray]:
    """The model, and the part of each vertex."""
    import anny

    model = anny.Anny().to(dtype=torch.float32)
    parts = [
        next((p for p, words in BONE_KEYWORDS.items() if any(w in b for w in words)), "torso")
        for b in model.bone_labels
    ]
    strongest = model.vertex_bone_indices.gather(
        1, model.vertex_bone_weights.argmax(1, keepdim=True)
    )
    return model, np.array(parts)[strongest[:, 0].numpy()]


def _sample_pose(sampler: ParameterSampler) -> dict[str, tuple[float, float, float]]:
    """Rotations in degrees about X (forwards is negative), Y and Z, from arms held out and down."""
    sample_uniform, style = (
        sampler.sample_uniform,
        sampler.sample_choice(standing=3, walking=3, gesturing=3, wide=1.5, sitting=1),
    )
    stride, is_symmetric = sample_uniform(-28, 28) * (style == "walking"), sampler.sample_bool(0.5)
    pose = {
        "spine03": (sample_uniform(-4, 10), sample_uniform(-4, 4), sample_uniform(-10, 10)),
        "neck02": (sample_uniform(-8, 10), 0, sample_uniform(-20, 20)),
    }
    for side, sign in (".L", 1), (".R", -1):
        if sign == 1 or not is_symmetric:
            lift = (
                sample_uniform(-95, 10) if style in ("gesturing", "wide") else sample_uniform(8, 26)
            )
            reach, elbow = (
                sample_uniform(-45, 5) * (style == "gesturing"),
                sample_uniform(-45, 30) if style == "gesturing" else sample_uniform(0, 32),
            )
            apart = sample_uniform(4, 16) if style == "wide" else sample_uniform(-2, 4)
        hip, knee = (
            (-sample_uniform(70, 85), sample_uniform(70, 90))
            if style == "sitting"
            else (sign * stride, sample_uniform(0, 8) + 0.9 * max(0, sign * stride))
        )
        pose["upperarm01" + side] = (
            reach - 0.8 * sign * stride - 25 * (style == "sitting"),
            sign * lift,
            0,
        )
        pose["lowerarm01" + side] = (0.75 * elbow, 0, 0.65 * sign * elbow)
        pose["upperleg01" + side], pose["lowerleg01" + side] = (hip, -sign * apart, 0), (knee, 0, 0)
    return pose


@torch.no_grad()
def build_human(seed: int) -> FamilyShape:
    sampler, (model, labels) = ParameterSampler(seed), _load_body_model()
    build = {name: sampler.sample_uniform(0.1, 0.95) for name in model.phenotype_labels}
    build |= {
        "gender": sampler.sample_uniform(0, 1),
        "age": sampler.sample_uniform(0.55, 0.95),
        "height": sampler.sample_uniform(0.4, 0.6),
    }
    rotations = torch.eye(4).repeat(1, model.bone_count, 1, 1)
    for bone, angles in _sample_pose(sampler).items():
        rotation = Rotation.from_euler(
            "yxz", [angles[1], angles[0], angles[2]], degrees=True
        ).as_matrix()
        rotations[0, model.bone_labels.index(bone), :3, :3] = torch.from_numpy(rotation)
    vertices = model(pose_parameters=rotations, phenotype_kwargs=build)["vertices"][0].numpy()
    return split_by_label(vertices, model.faces.numpy(), labels)
