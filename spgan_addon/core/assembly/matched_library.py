"""A library with one more source: the user's mesh that a shape was matched to.

That source is the shape's base, undeformed, so every part edit keeps the other parts exactly.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.cache import memoise_by_content
from ..geometry.asset_mesh import AssetMesh, merge_asset_meshes
from ..geometry.shading import compute_area_vectors
from ..recipe import PartSource
from .layers import FittedShape
from .library import PartLibrary
from .placement import Placement, place_components
from .registration import Warp, register_samples
from .replacement import attach_part, place_source
from .result import list_placed_parts, select_parts
from .source import Source
from .target import Target

# Points that differ by less than this fraction of the size were generated on another device.
MAX_ROUNDING_ERROR = 0.002


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchedLibrary(PartLibrary):
    """A library whose last source is a matched mesh. Retrieval never returns that one.

    Attributes:
        matched_source: The mesh, cut into the library's parts.
        whole_mesh: The mesh without cuts, with those parts.
        matched_points: The (N, 3) generated points that match it.
        plain_roles: The roles of its materials that need neither its UVs nor its colours.
    """

    matched_source: Source
    whole_mesh: AssetMesh
    matched_points: FloatArray
    plain_roles: Collection[str]

    def get_source(self, index: int) -> Source:
        return self.matched_source if index == len(self.records) - 1 else super().get_source(index)

    def find_category_sources(self, category: str) -> IntArray:
        sources = super().find_category_sources(category)
        return sources[sources < len(self.records) - 1]


def replace_roles(mesh: AssetMesh, roles: tuple[str, ...]) -> AssetMesh:
    """Return `mesh` with `roles`, which include its own."""
    indices = np.array(list(map(roles.index, mesh.material_roles)), np.int32)
    return replace(mesh, face_materials=indices[mesh.face_materials], material_roles=roles)


def _compute_rest_frames(source: Source, size: float) -> FloatArray:
    return np.hstack([source.centres[:, None], source.axes * source.radii[..., None]]) / size


@memoise_by_content(32)
def fit_matched_base(library: MatchedLibrary, points: FloatArray, size: float) -> FittedShape:
    """Return the matched mesh, deformed as its points are to the (N, 3) `points` of size 1."""
    source = library.matched_source
    is_placed = np.ones(len(source.axes), bool)
    if np.abs(library.matched_points / size - points).max() < MAX_ROUNDING_ERROR:
        frames = _compute_rest_frames(source, size)
        is_locked = np.ones(frames.shape, bool)
        placement = Placement(source, is_placed, source.mesh.face_materials, frames, is_locked)
    else:
        target = Target.from_points(points)
        matched = Target.from_points(library.matched_points)
        warp = Warp.from_bounds(matched.bounds, target)
        warp = register_samples(warp, matched.points, target.points, target)
        placement = place_components(source, is_placed, warp)
    parts = np.unique(source.component_parts).tolist()
    sources = tuple(PartSource(part, len(library.records) - 1, False) for part in parts)
    return FittedShape([placement], sources, points)


@memoise_by_content(64)
def attach_new_parts(
    library: MatchedLibrary, below: FittedShape, shape: FittedShape, size: float
) -> FittedShape:
    """Return `shape`, a layer's result on `below`, with its new parts mounted on the user's root.

    A match's points miss that mesh by centimetres, so parts that follow them would pierce it.
    """
    new_sources = {part: source for part, source, _ in shape.sources}
    parts = list_placed_parts(shape.placements)
    root = min(parts)
    if root in new_sources or not new_sources:
        return shape
    if select_parts(shape.placements, [root])[0].source is not library.matched_source:
        return shape
    placements = select_parts(below.placements, parts)
    for part, source in sorted(new_sources.items()):
        donor = [place_source(library.get_source(source), size)]
        placements = attach_part(donor, placements, part, can_lift=False)[0]
    return replace(shape, placements=placements)


def is_matched_mesh_whole(library: MatchedLibrary, shape: FittedShape, size: float) -> bool:
    """Return whether `shape`, in units of `size` metres, is all of the matched mesh, undeformed."""
    source = library.matched_source
    placement, *others = shape.placements
    return bool(
        not others
        and placement.source is source
        and placement.is_placed.all()
        and np.array_equal(placement.frames, _compute_rest_frames(source, size))
    )


def _find_main_roles(mesh: AssetMesh) -> dict[str, int]:
    """Return by part name the index of the role with the largest area."""
    areas = np.zeros((len(mesh.part_names), len(mesh.material_roles)))
    face_areas = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1)
    np.add.at(areas, (mesh.vertex_parts[mesh.faces[:, 0]], mesh.face_materials), face_areas)
    return {
        name: int(row.argmax())
        for name, row in zip(mesh.part_names, areas, strict=True)
        if row.any()
    }


def apply_matched_materials(library: MatchedLibrary, mesh: AssetMesh) -> AssetMesh:
    """Give each new part of `mesh` the main material of the one that it replaces, if plain."""
    source_mesh = library.matched_source.mesh
    matched_roles = _find_main_roles(source_mesh)
    result = replace_roles(
        mesh, tuple(dict.fromkeys(source_mesh.material_roles + mesh.material_roles))
    )
    face_parts = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]]
    own_roles = set(source_mesh.face_materials.tolist())
    face_materials = result.face_materials.copy()
    for part, role in _find_main_roles(result).items():
        if role in own_roles:
            continue
        if (
            part in matched_roles
            and result.material_roles[matched_roles[part]] in library.plain_roles
        ):
            face_materials[(face_parts == part) & (face_materials == role)] = matched_roles[part]
    return merge_asset_meshes([replace(result, face_materials=face_materials)])
