"""Converting between the selected faces of a surface and the selected points of its shape.

Each point belongs to its nearest face. That needs no stored state, so it also holds for a mesh
that the user has edited, and after undo.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import bmesh
import numpy as np
from bpy.types import Object
from mathutils.bvhtree import BVHTree

from ...core.common.array_types import BoolArray, FloatArray, IntArray
from ...core.common.cache import memoise_by_content
from ...core.geometry.point_cloud import build_kd_tree, find_nearest_indices
from ...core.geometry.topology import label_graph_components
from .. import names
from ..accessors import get_mesh
from ..adapters.mesh_conversion import read_corner_vertices, read_face_starts
from ..adapters.vertices import Vertices
from ..shapes.point_shape import PointShape
from ..shapes.shape_keys import compute_key_offsets
from .records import read_record

# A component of an assembled mesh is selected fully or not at all, unless the selected fraction of
# its points lies in this range.
PARTIAL_SELECTION_RANGE = (0.3, 0.7)
# As a fraction of the squared size. A smaller face of a morph is collapsed.
MIN_FACE_AREA = 1e-10


def _read_played_offsets(obj: Object) -> FloatArray:
    """Return what shape keys add to each vertex, or zeros if Edit Mode changed the vertex count."""
    mesh = get_mesh(obj)
    vertex_count = len(Vertices(mesh))
    if vertex_count != len(mesh.vertices):
        return np.zeros((vertex_count, 3), np.float32)
    return compute_key_offsets(obj)


def _is_shown_or_selected(obj: Object) -> bool:
    """Return False if the morph's object `obj` is collapsed at this frame, and has no selection."""
    vertices = Vertices(get_mesh(obj))
    if get_mesh(obj).is_editmode or not len(vertices) or vertices.read_selection().any():
        return True
    positions = vertices.read_positions() + compute_key_offsets(obj)
    squared_extent = np.square(positions - positions[0]).max()
    return bool(squared_extent > MIN_FACE_AREA * np.square(positions).max())


def has_selected_vertices(surface: Object) -> bool:
    """Return whether any vertex of `surface` or of its part objects is selected."""
    objects = names.list_surface_objects(surface)
    return any(Vertices(get_mesh(obj)).read_selection().any() for obj in objects)


def _read_faces(obj: Object) -> tuple[IntArray, IntArray]:
    """Return the vertex index of each face corner, and the number of corners of each face."""
    mesh = get_mesh(obj)
    if not mesh.is_editmode:
        corner_vertices = read_corner_vertices(mesh)
        corner_counts = np.diff(read_face_starts(mesh), append=len(corner_vertices))
        return corner_vertices, corner_counts.astype(np.int32)
    editable = bmesh.from_edit_mesh(mesh)
    editable.verts.index_update()
    return (
        np.array([vertex.index for face in editable.faces for vertex in face.verts], np.int32),
        np.array([len(face.verts) for face in editable.faces], np.int32),
    )


def _read_face_selection(obj: Object) -> BoolArray:
    mesh = get_mesh(obj)
    if mesh.is_editmode:
        # Faces are valid only while the Python object of their BMesh exists.
        editable = bmesh.from_edit_mesh(mesh)
        return np.array([face.select for face in editable.faces], bool)
    mask = np.empty(len(mesh.polygons), bool)
    mesh.polygons.foreach_get("select", mask)
    return mask


@dataclass(frozen=True, eq=False)
class _FaceGeometry:
    """The F faces of a surface, and the N vertices of its shape.

    Attributes:
        positions: The (V, 3) vertices of the surface.
        corner_vertices: The vertex index of each face corner.
        corner_counts: The (F,) number of corners of each face.
        points: The (N, 3) vertices of the shape.
        is_morph: Whether faces without area belong to other keys, and are not visible.
    """

    positions: FloatArray
    corner_vertices: IntArray
    corner_counts: IntArray
    points: FloatArray
    is_morph: bool

    @cached_property
    def face_starts(self) -> IntArray:
        """The (F,) index of each face's first corner."""
        return np.asarray(self.corner_counts.cumsum() - self.corner_counts)

    @cached_property
    def is_face_visible(self) -> BoolArray:
        """The (F,) mask of the faces that are not collapsed."""
        if not self.is_morph:
            return np.ones(len(self.corner_counts), bool)
        corners = self.positions[self.corner_vertices[self.face_starts[:, None] + np.arange(3)]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        min_area = MIN_FACE_AREA * np.square(np.ptp(self.points, axis=0)).sum()
        return np.asarray(np.linalg.norm(normals, axis=1) > min_area)

    @cached_property
    def point_faces(self) -> IntArray:
        """The (N,) index of the nearest face to each point."""
        visible = np.flatnonzero(self.is_face_visible)
        corner_vertices = tuple(self.corner_vertices.tolist())
        starts = self.face_starts[visible]
        ranges = zip(starts.tolist(), (starts + self.corner_counts[visible]).tolist(), strict=True)
        tree = BVHTree.FromPolygons(
            list(zip(*self.positions.T.tolist(), strict=True)),
            [corner_vertices[start:end] for start, end in ranges],
        )
        points = zip(*self.points.T.tolist(), strict=True)
        return visible[[tree.find_nearest(point)[2] or 0 for point in points]]

    @cached_property
    def _empty_face_points(self) -> tuple[IntArray, IntArray]:
        """The visible faces that are nearest to no point, and the nearest point to each."""
        is_empty = np.bincount(self.point_faces, minlength=len(self.corner_counts)) == 0
        faces = np.flatnonzero(is_empty & self.is_face_visible)
        corners = self.positions.astype(float).take(self.corner_vertices, 0)
        centres = np.add.reduceat(corners, self.face_starts) / self.corner_counts[:, None]
        return faces, build_kd_tree(self.points).query(centres[faces])[1]

    @cached_property
    def _vertex_components(self) -> IntArray:
        first_vertices = self.corner_vertices[self.face_starts].repeat(self.corner_counts)
        return label_graph_components(len(self.positions), self.corner_vertices, first_vertices)

    def snap_to_components(self, vertex_mask: BoolArray, point_mask: BoolArray) -> BoolArray:
        """Return `vertex_mask` with the mostly selected components full, and stray faces empty."""
        labels = self._vertex_components
        point_labels = labels[self.corner_vertices[self.face_starts[self.point_faces]]]
        counts = np.bincount(point_labels, minlength=labels.max() + 1)
        fractions = (np.bincount(point_labels, point_mask, len(counts)) / counts.clip(1))[labels]
        low, high = PARTIAL_SELECTION_RANGE
        is_partial = (counts[labels] == 0) | ((fractions > low) & (fractions < high))
        snapped_mask = np.where(is_partial, vertex_mask, fractions >= high)
        return snapped_mask if snapped_mask.any() else vertex_mask

    def find_selected_faces(self, point_mask: BoolArray) -> BoolArray:
        """Return the (F,) mask of the visible faces whose points are mostly in `point_mask`."""
        face_count = len(self.corner_counts)
        counts = np.bincount(self.point_faces, minlength=face_count)
        face_mask = np.bincount(self.point_faces, point_mask, face_count) >= 0.5 * counts.clip(1)
        empty_faces, nearest_points = self._empty_face_points
        face_mask[empty_faces] = point_mask[nearest_points]
        return np.asarray(face_mask)


# An edit starts from the geometry that the previous one ended with.
_get_face_geometry = memoise_by_content(4)(lambda *fields: _FaceGeometry(*fields))


class FaceSelection:
    """The faces of a surface and of its part objects, in any mode, with the points of `shape`."""

    def __init__(self, surface: Object, shape: PointShape) -> None:
        record = read_record(surface)
        self._shape = shape
        self._is_assembled = bool(record.library_name)
        self._objects = names.list_surface_objects(surface)
        if record.sections:
            self._objects = [surface, *filter(_is_shown_or_selected, self._objects[1:])]
        positions = [Vertices(get_mesh(obj)).read_positions() for obj in self._objects]
        self._offsets = np.cumsum([0, *map(len, positions[:-1])], dtype=np.int32)
        points = Vertices(shape.mesh).read_positions()
        if record.sections:
            positions = [
                basis.astype(float) + _read_played_offsets(obj)
                for basis, obj in zip(positions, self._objects, strict=True)
            ]
            points += _read_played_offsets(shape.obj)
        corner_vertices, corner_counts = zip(*map(_read_faces, self._objects), strict=True)
        self._geometry: _FaceGeometry = _get_face_geometry(
            np.concatenate(positions),
            np.concatenate(list(map(np.add, corner_vertices, self._offsets))),
            np.concatenate(corner_counts),
            points,
            bool(record.sections),
        )

    def convert_points_to_vertices(self, point_mask: BoolArray) -> BoolArray:
        """Return the mask of the surface's vertices that shows the shape's `point_mask`."""
        geometry = self._geometry
        vertex_mask = np.zeros(len(geometry.positions), bool)
        if not point_mask.any() or not len(geometry.corner_counts):
            return vertex_mask
        corner_mask = geometry.find_selected_faces(point_mask).repeat(geometry.corner_counts)
        vertex_mask[geometry.corner_vertices[corner_mask]] = True
        if self._is_assembled:
            return geometry.snap_to_components(vertex_mask, point_mask)
        return vertex_mask

    def select_points_behind_faces(self) -> None:
        """Select the shape's points of the selected faces, unless the faces show its selection."""
        geometry = self._geometry
        vertex_mask = np.frombuffer(read_selection_key(self._objects), bool)
        shape_vertices = Vertices(self._shape.mesh)
        point_mask = shape_vertices.read_selection()
        if point_mask.any() and np.array_equal(
            vertex_mask, self.convert_points_to_vertices(point_mask)
        ):
            return
        face_mask = np.concatenate(list(map(_read_face_selection, self._objects)))
        point_mask = (
            face_mask[geometry.point_faces] if len(face_mask) else np.zeros_like(point_mask)
        )
        if not point_mask.any() and vertex_mask.any():
            positions = geometry.positions[vertex_mask]
            point_mask[find_nearest_indices(geometry.points, positions)] = True
        shape_vertices.write_selection(point_mask)

    def show_selected_points(self) -> None:
        """Select the faces that show the shape's selected points."""
        vertex_mask = self.convert_points_to_vertices(Vertices(self._shape.mesh).read_selection())
        masks = np.split(vertex_mask, self._offsets[1:])
        for obj, mask in zip(self._objects, masks, strict=True):
            Vertices(get_mesh(obj)).write_flushed_selection(mask)


def read_selection_key(objects: Sequence[Object]) -> bytes:
    """Return a value that changes whenever the vertex selection of `objects` does."""
    return b"".join(Vertices(get_mesh(obj)).read_selection().tobytes() for obj in objects)
