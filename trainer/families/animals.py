"""Rigged, animated quadrupeds from a directory of glTF files, in varied poses and proportions."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spgan_addon.core.common.errors import SpganError

from .primitives import FamilyShape, ParameterSampler, split_by_label

BONE_KEYWORDS = {"head": ("head", "neck", "ear"), "legs": ("leg", "ff", "foot"), "tail": ("tail",)}
EXCLUDED_ACTIONS = ("death", "attack", "jump", "hit")
POSES_PER_ACTION = 10


class _Animal(NamedTuple):
    poses: list[np.ndarray]
    faces: np.ndarray
    labels: np.ndarray


def _classify_bone(bone: str) -> str:
    return next(
        (p for p, words in BONE_KEYWORDS.items() if any(w in bone.lower() for w in words)), "torso"
    )


def _label_vertices(obj: Any) -> list[str]:
    def get_dominant_bone(vertex: Any) -> str:
        strongest = max(vertex.groups, key=lambda group: group.weight, default=None)
        return str(obj.vertex_groups[strongest.group].name if strongest else obj.parent_bone)

    return [_classify_bone(get_dominant_bone(vertex)) for vertex in obj.data.vertices]


def _load_animal(path: Path) -> _Animal:
    import bpy

    from spgan_addon.scene.adapters.mesh_conversion import read_world_geometry

    bpy.ops.wm.read_homefile(use_empty=True)
    try:
        bpy.ops.import_scene.gltf(filepath=str(path), loglevel=50)
    except RuntimeError as error:
        raise SpganError(f"{path}: {error}") from None
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.parent]
    rigs = [obj for obj in bpy.data.objects if obj.type == "ARMATURE" and obj.animation_data]
    actions = [
        a for a in bpy.data.actions if not any(word in a.name.lower() for word in EXCLUDED_ACTIONS)
    ]
    if not (meshes and rigs and actions):
        raise SpganError(f"{path}: expected a rigged, animated mesh")
    poses, animation = [], rigs[0].animation_data
    for action in actions:
        animation.action = action
        if bpy.app.version >= (4, 4):
            animation.action_slot = action.slots[0]
        first, last = action.frame_range
        for frame in np.linspace(first, last, POSES_PER_ACTION, endpoint=False):
            bpy.context.scene.frame_set(int(frame))
            poses.append(read_world_geometry(meshes))
    labels = np.array([label for obj in meshes for label in _label_vertices(obj)])
    return _Animal([pose.vertices for pose in poses], poses[0].faces, labels)


@cache
def _load_animal_meshes(directory: Path) -> list[_Animal]:
    paths = sorted(path for path in directory.glob("*") if path.suffix.lower() in (".glb", ".gltf"))
    if not paths:
        raise SpganError(f"{directory}: contains no glTF files")
    return [_load_animal(path) for path in paths]


def build_animal(directory: Path, seed: int) -> FamilyShape:
    sampler, animals = ParameterSampler(seed), _load_animal_meshes(directory)
    poses, faces, labels = animals[sampler.random.randint(len(animals))]
    vertices = poses[sampler.random.randint(len(poses))].copy()
    x, y, z = vertices.T
    z -= z.min()
    belly, middle = np.percentile(z[labels == "torso"], 5), np.median(y[labels == "torso"])
    barrel = np.exp(-(((y - middle) / (0.2 * np.ptp(y))) ** 2))
    # Longer or shorter legs, a longer or shorter back, and a leaner or stouter build.
    z += sampler.sample_uniform(-0.2, 0.2) * np.minimum(z, belly)
    x *= sampler.sample_uniform(0.9, 1.2) * (1 + sampler.sample_uniform(-0.1, 0.25) * barrel)
    y += sampler.sample_uniform(-0.1, 0.15) * (y - middle).clip(-0.2 * np.ptp(y), 0.2 * np.ptp(y))
    return split_by_label(vertices, faces, labels)
