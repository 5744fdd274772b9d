"""The meshes of a shape's keys, and the transitions between them. Both are built on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ....core.assembly.lookup import load_library
from ....core.common.array_types import BoolArray, FloatArray
from ....core.common.blas_threads import limit_blas_threads
from ....core.common.digests import hash_items
from ....core.geometry.asset_mesh import AssetMesh
from ....core.morphing.bounds_correction import constrain_transition_bounds
from ....core.morphing.components import KeyMesh
from ....core.morphing.point_motion import compute_bounds, map_bounds
from ....core.morphing.retraction import STEP_COUNT
from ....core.morphing.sections import is_section_boundary
from ....core.morphing.transition import HalfTransition, build_transition
from ....core.recipe import Recipe
from ....core.shaping.timeline import evaluate_recipe_at
from ... import names
from ...accessors import require_value
from ...adapters.node_builder import find_modifiers
from ...adapters.vertices import Vertices
from ...shapes.point_shape import PointShape
from ...shapes.state import get_state
from ...shapes.stored_paths import StoredPaths
from ...shapes.voxel_shape import VoxelShape
from .. import building, checksums
from ..libraries import locate_library
from ..records import SurfaceRecord
from ..snapshots import PointShapeSnapshot, VoxelShapeSnapshot
from ..surface_source import SurfaceSource
from . import timing

Result = TypeVar("Result")

# The key index of the unkeyed edit.
UNKEYED = -1
# The cache holds about 200 bytes per vertex, and at least what one section needs.
MAX_CACHED_VERTEX_COUNT = 600_000
MIN_CACHED_RESULT_COUNT = 24


@dataclass(frozen=True)
class _KeyState:
    """What differs between keys: the recipe and, for a voxel shape, the size."""

    recipe: Recipe
    size: timing.Size


def _describe_state(state: _KeyState) -> Iterator[object]:
    yield state.size
    layers = [layer for layer in state.recipe.layers if layer.effective_influence]
    for item in state.recipe.base, *layers:
        yield from (value for name, value in vars(item).items() if name not in ("id", "name"))


def _has_same_unscaled_shape(first: _KeyState, second: _KeyState) -> bool:
    states = (_KeyState(state.recipe.replace_dimensions(None), ()) for state in (first, second))
    return len({hash_items(_describe_state(state)) for state in states}) == 1


def _get_cached_result(
    digest: str, compute: Callable[[], Result], count_vertices: Callable[[Result], int]
) -> Result:
    cache: dict[str, tuple[Any, int]] = get_state().morph_results
    if digest in cache:
        cache[digest] = cache.pop(digest)
        return cache[digest][0]
    result = compute()
    cache[digest] = result, count_vertices(result)
    total = sum(vertex_count for _, vertex_count in cache.values())
    while total > MAX_CACHED_VERTEX_COUNT and len(cache) > MIN_CACHED_RESULT_COUNT:
        total -= cache.pop(next(iter(cache)))[1]
    return result


def _stretch_mesh(mesh: AssetMesh, bounds: FloatArray, new_bounds: FloatArray) -> AssetMesh:
    offset, *corners = map_bounds(np.vstack([np.zeros(3), np.eye(3)]), bounds, new_bounds)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([corners - offset, offset])
    return mesh.apply_transform(matrix)


class MorphKeys:
    """The `KeySequence` of the keyed `shape`, for a surface with `record`. Needs Object Mode.

    Attributes:
        key_timings: When the keys are reached.
        unkeyed_frame: The frame of the shape's unkeyed edit, which is the key `UNKEYED`, or None.
    """

    def __init__(self, shape: PointShape | VoxelShape, record: SurfaceRecord) -> None:
        self.shape = shape
        self.record = record
        self.key_timings = timing.read_key_timings(shape.obj)
        self.unkeyed_frame = shape.get_unkeyed_frame()
        self._stored = shape.stored
        self._tracks = timing.list_varying_tracks(shape.obj)
        self._sizes = timing.read_key_sizes(shape.obj)
        if self._sizes and self.unkeyed_frame is not None:
            frame = self.unkeyed_frame if shape.has_unkeyed_edit_elsewhere() else None
            self._sizes[UNKEYED] = timing.measure_size_at_frame(shape.obj, frame)
        self._digests: dict[int, str] = {}
        library_hash = record.library_name and load_library(locate_library(record)).hash
        # The palette changes the materials of the roles, and no key's mesh.
        mesh_record = replace(record, options=replace(record.options, palette=""))
        self._shared_digest = hash_items(
            [
                shape.model.hash,
                library_hash,
                self._fixed_bounds,
                *checksums.describe_mesh_inputs(shape.obj, mesh_record),
            ]
        )

    def __len__(self) -> int:
        return len(self.key_timings.positions)

    @cached_property
    def source(self) -> SurfaceSource | None:
        """The point shape at the current frame, or None for a voxel shape."""
        return SurfaceSource(self.shape) if isinstance(self.shape, PointShape) else None

    @cached_property
    def _fixed_bounds(self) -> FloatArray | None:
        """The (2, 3) bounds that the points of a keyed fill keep in every frame, or None."""
        obj = self.shape.obj
        is_fitted = names.is_fill(obj) or find_modifiers(obj, names.FIT_TO_BOUNDS_ROLE)
        if not (is_fitted and isinstance(self.shape, PointShape)):
            return None
        return compute_bounds(Vertices(self.shape.mesh).read_positions())

    def _evaluate_recipe(self, timings: FloatArray) -> Recipe:
        by_track = dict(zip(self._tracks, timings.tolist(), strict=True))
        return evaluate_recipe_at(self._stored.recipe, self._stored.tracks, by_track)

    def _get_key_state(self, index: int) -> _KeyState:
        size = self._sizes.get(index, ())
        if not size or min(size) <= 0:
            size = self.record.size
        if index == UNKEYED:
            return _KeyState(self._stored.recipe, size)
        return _KeyState(self._evaluate_recipe(self.key_timings.timings[index]), size)

    def get_digest(self, index: int) -> str:
        """Return a digest of all that the mesh of the key `index` is built from."""
        if index not in self._digests:
            items = _describe_state(self._get_key_state(index))
            self._digests[index] = hash_items([self._shared_digest, *items])
        return self._digests[index]

    @limit_blas_threads()
    def _build_key(self, index: int) -> KeyMesh:
        state = self._get_key_state(index)
        if isinstance(self.shape, PointShape):
            snapshot = PointShapeSnapshot(self.shape, state.recipe)
            content = building.build_point_content(snapshot, self.record)
            bounds = self._fixed_bounds
        else:
            content = building.build_voxel_content(
                VoxelShapeSnapshot(self.shape, state.recipe),
                replace(self.record, size=state.size),
                is_draft=False,
            )
            # The scale of the box stretches the surface back to the size of this key.
            bounds = np.array([[-0.5, -0.5, 0], [0.5, 0.5, 1]]) * self.record.size
        mesh = content.mesh.select_faces(np.ones(len(content.mesh.faces), bool))
        if bounds is not None:
            mesh = _stretch_mesh(mesh, compute_bounds(mesh.vertices), bounds)
        return KeyMesh(mesh, is_flexible=not content.is_assembled or self.record.options.watertight)

    def get_key(self, index: int) -> KeyMesh:
        """Return the mesh of the key `index`."""
        return _get_cached_result(
            self.get_digest(index), lambda: self._build_key(index), lambda k: len(k.mesh.vertices)
        )

    def compute_key_positions(self, index: int) -> FloatArray:
        """Return the (vertex_count, 3) positions of a point shape's vertices at the key `index`."""
        recipe = self._get_key_state(index).recipe
        return self._fit_to_box(require_value(self.source).compute_recipe_positions(recipe))

    def _fit_to_box(self, positions: FloatArray) -> FloatArray:
        if self._fixed_bounds is None:
            return positions
        return map_bounds(positions, compute_bounds(positions), self._fixed_bounds)

    @cached_property
    def _stored_paths(self) -> StoredPaths:
        return StoredPaths(require_value(self.source).shape)

    def _compute_path(self, source: SurfaceSource, index: int) -> FloatArray:
        """Return the (STEP_COUNT, N, 3) generated vertices from the key `index` to the next."""
        steps = np.linspace(*self.key_timings.timings[index : index + 2], STEP_COUNT)
        start, *recipes = map(self._evaluate_recipe, steps)
        # The ends decide the pairing, which must be the same whether or not the path is stored.
        first, last = map(source.compute_recipe_positions, (start, recipes.pop()))
        stored = self._stored_paths.read_path(index, first, STEP_COUNT)
        inner = map(source.compute_recipe_positions, recipes) if stored is None else stored[1:-1]
        path = np.array([self._fit_to_box(positions) for positions in (first, *inner, last)])
        return path[:, source.shape.generated_vertex_mask]

    def _find_exact_axes(self, index: int) -> BoolArray:
        """Return the (3,) mask of the mesh axes that are exact at key `index` and the next."""
        if self.source is None or self._fixed_bounds is not None:
            return np.ones(3, bool)
        dimensions = [self._get_key_state(key).recipe.base.dimensions for key in (index, index + 1)]
        is_exact = np.all([item.weights if item else (0, 0, 0) for item in dimensions], 0)
        # An applied rotation permutes the axes.
        return np.asarray(is_exact[np.abs(self.source.transform[:3, :3]).argmax(1)])

    @limit_blas_threads()
    def _build_transition(self, index: int) -> tuple[HalfTransition, HalfTransition]:
        path = np.zeros((STEP_COUNT, 0, 3))
        # Resizing keeps a mesh's thicknesses and scales its points, so they must not guide it.
        is_resizing = _has_same_unscaled_shape(*map(self._get_key_state, (index, index + 1)))
        if self.source is not None and not is_resizing:
            path = self._compute_path(self.source, index)
        keys = self.get_key(index), self.get_key(index + 1)
        halves = build_transition(*keys, path, prefer_replacing=is_section_boundary(index))
        return constrain_transition_bounds(*keys, halves, self._find_exact_axes(index))

    def get_transition(self, index: int) -> tuple[HalfTransition, HalfTransition]:
        """Return `build_transition` of the keys `index` and `index` + 1."""
        return _get_cached_result(
            f"{self.get_digest(index)} {self.get_digest(index + 1)} {is_section_boundary(index)}",
            lambda: self._build_transition(index),
            lambda halves: sum(len(item.partner_vertices) for item in halves),
        )
