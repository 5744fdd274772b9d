"""A morph as meshes of constant topology, each with the poses that play it.

A section holds the components that first appear in a few consecutive keys. A shape key stores every
vertex of its mesh, so one mesh for all keys would grow with the square of their number.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh, merge_asset_meshes
from .components import KeyMesh
from .retraction import STEP_COUNT
from .transition import NO_PARTNER, HalfTransition, get_collapse_point

KEYS_PER_SECTION = 8
# An absent component has this size in the rest pose, which keeps its normals defined.
REST_SCALE = 1e-3


class KeySequence(Protocol):
    """The keys of a morph. Each is computed only when it is asked for."""

    def __len__(self) -> int: ...

    def get_key(self, index: int) -> KeyMesh:
        """Return the mesh of the key `index`."""

    def get_transition(self, index: int) -> tuple[HalfTransition, HalfTransition]:
        """Return `build_transition` of the keys `index` and `index` + 1."""


class MaterialFade(NamedTuple):
    """Faces of `role` in the keys `first_key` to `last_key`, with other roles before and after."""

    previous_role: str
    role: str
    next_role: str
    first_key: int
    last_key: int


@dataclass(frozen=True, eq=False)
class MorphSection:
    """A mesh of V vertices and F faces, and its P poses.

    Attributes:
        mesh: Each component as it is in its first key. Its normals are for those positions.
        steps: (P,) ascending fractional key indices of the poses.
        poses: (P, V, 3) positions. The first and the last pose hold before and after.
        collapse_points: (P, 3) where each pose has the vertices that it lacks.
        key_ranges: (V, 2) the first and the last key that has each vertex.
        fades: The distinct changes of material.
        face_fades: (F,) indices into `fades`.
    """

    mesh: AssetMesh
    steps: FloatArray
    poses: FloatArray
    collapse_points: FloatArray
    key_ranges: IntArray
    fades: tuple[MaterialFade, ...]
    face_fades: IntArray

    @property
    def rest_positions(self) -> FloatArray:
        """The (V, 3) positions of the first pose, in which absent components are tiny."""
        vertices = self.mesh.vertices
        is_absent = (self.key_ranges[:, :1] != self.steps[0]).astype(np.float32)
        return self.poses[0] + is_absent * REST_SCALE * (vertices - vertices.mean(0))

    def select_faces(self, face_mask: BoolArray) -> "MorphSection":
        """Return the section of only the faces in the (F,) `face_mask`."""
        indices = np.unique(self.mesh.faces[face_mask])
        return replace(
            self,
            mesh=self.mesh.select_faces(face_mask),
            poses=self.poses[:, indices],
            key_ranges=self.key_ranges[indices],
            face_fades=self.face_fades[face_mask],
        )

    def append_hidden_mesh(self, mesh: AssetMesh, key: int) -> "MorphSection":
        """Return the section with `mesh`, which is absent from every pose, as the key `key`."""
        vertex_count = len(mesh.vertices)
        hidden_poses = self.collapse_points[:, None].repeat(vertex_count, 1)
        fades = [MaterialFade(role, role, role, key, key) for role in mesh.material_roles]
        return replace(
            self,
            mesh=merge_asset_meshes([self.mesh, mesh]),
            poses=np.concatenate([self.poses, hidden_poses], 1),
            key_ranges=np.concatenate([self.key_ranges, np.full((vertex_count, 2), key)]),
            fades=(*self.fades, *fades),
            face_fades=np.concatenate([self.face_fades, len(self.fades) + mesh.face_materials]),
        )


class _Tracker:
    """Follows the vertices or the faces of a section through the keys that share them.

    Attributes:
        first_keys: (M,) the key in which each element appears.
        first_indices: (M,) its index there.
        last_keys: (M,) the last key so far that has it.
        indices: (M,) its index in the current key, or `NO_PARTNER`.
    """

    def __init__(self, indices_by_key: dict[int, IntArray]) -> None:
        self.first_keys = np.repeat(list(indices_by_key), list(map(len, indices_by_key.values())))
        self.first_indices = np.concatenate(list(indices_by_key.values()))
        self.last_keys = self.first_keys.copy()
        self.indices = np.where(self.first_keys == 0, self.first_indices, NO_PARTNER)

    @property
    def is_present(self) -> BoolArray:
        """The (M,) mask of the elements that the current key has."""
        return self.indices != NO_PARTNER

    def advance_to_key(self, key: int, partners: IntArray) -> None:
        """Make `key` the current one, given the `partners` in it of the previous key's elements."""
        self.indices = np.where(self.is_present, partners[self.indices], NO_PARTNER)
        self.indices = np.where(self.first_keys == key, self.first_indices, self.indices)
        self.last_keys[self.is_present] = key


def _list_fades(
    previous_roles: np.ndarray, roles: np.ndarray, next_roles: np.ndarray, faces: _Tracker
) -> tuple[tuple[MaterialFade, ...], IntArray]:
    """Return the distinct fades of faces with (F,) roles, and the (F,) index of each face's."""
    columns = previous_roles, roles, next_roles, faces.first_keys, faces.last_keys
    indices: dict[tuple[str, str, str, int, int], int] = {}
    rows = zip(*(column.tolist() for column in columns), strict=True)
    face_fades = np.array([indices.setdefault(row, len(indices)) for row in rows], np.int32)
    return tuple(map(MaterialFade._make, indices)), face_fades


def count_sections(key_count: int) -> int:
    """Return the number of sections of a morph with `key_count` keys."""
    return -(-key_count // KEYS_PER_SECTION)


def is_section_boundary(index: int) -> bool:
    """Return whether the keys `index` and `index` + 1 are in different sections."""
    return (index + 1) % KEYS_PER_SECTION == 0


def build_section(sequence: KeySequence, section_index: int) -> MorphSection:
    """Return one section of the morph through `sequence`. It may have no faces.

    It depends only on the keys from its first step to its last.
    """
    first_key = section_index * KEYS_PER_SECTION
    keys = range(first_key, min(first_key + KEYS_PER_SECTION, len(sequence)))
    meshes = []
    previous_roles = []
    new_vertices = {}
    new_faces = {}
    for key in keys:
        mesh = sequence.get_key(key).mesh
        roles = np.array(mesh.material_roles)[mesh.face_materials]
        is_new = np.ones(len(mesh.faces), bool)
        if key:
            arrival = sequence.get_transition(key - 1)[1]
            roles = arrival.face_roles
            is_new = arrival.partner_faces == NO_PARTNER
        meshes.append(mesh.select_faces(is_new))
        previous_roles.append(roles[is_new])
        new_vertices[key] = np.unique(mesh.faces[is_new])
        new_faces[key] = np.flatnonzero(is_new)
    mesh = merge_asset_meshes(meshes)
    roles = np.array(mesh.material_roles, object)[mesh.face_materials]
    next_roles = roles.copy()
    vertices = _Tracker(new_vertices)
    faces = _Tracker(new_faces)

    start_key = key = max(first_key - 1, 0)
    collapse_points = [get_collapse_point(sequence.get_key(key))]
    poses = [np.where(vertices.is_present[:, None], mesh.vertices, collapse_points[0])[None]]
    while key + 1 < len(sequence) and (key + 1 in keys or vertices.is_present.any()):
        forward, backward = sequence.get_transition(key)
        key += 1
        block = np.empty((STEP_COUNT - 1, len(mesh.vertices), 3), np.float32)
        collapse_points += [get_collapse_point(sequence.get_key(key))] * len(block)
        # Broadcasting whole poses is much faster than broadcasting one point.
        block[:] = np.tile(collapse_points[-1], (len(mesh.vertices), 1))
        present = np.flatnonzero(vertices.is_present)
        block[:, present] = forward.poses[1:].take(vertices.indices[present], 1)
        added = np.flatnonzero(vertices.first_keys == key)
        block[:, added] = backward.poses[-2::-1].take(vertices.first_indices[added], 1)
        poses.append(block)
        next_roles[faces.is_present] = forward.face_roles[faces.indices[faces.is_present]]
        vertices.advance_to_key(key, forward.partner_vertices)
        faces.advance_to_key(key, forward.partner_faces)
    return MorphSection(
        mesh,
        np.linspace(start_key, key, 1 + (STEP_COUNT - 1) * (key - start_key)),
        np.concatenate(poses),
        np.array(collapse_points),
        np.column_stack([vertices.first_keys, vertices.last_keys]),
        *_list_fades(np.concatenate(previous_roles), roles, next_roles, faces),
    )
