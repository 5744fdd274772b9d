"""A point shape: an object whose vertices follow a recipe.

A vertex is at `applied_transform(rest) + offset`. `rest` is where the recipe last put it, the
transform is what Apply Transform or Set Origin did to all vertices, and the offset is a hand edit.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from bpy.types import Key, Object

from ...core import edits
from ...core.animation.morph_targets import Morph, build_morph
from ...core.animation.scaled_targets import apply_dimensions
from ...core.common.array_types import FloatArray, IntArray
from ...core.common.digests import hash_items
from ...core.common.errors import SpganError
from ...core.edits.base_edits import change_variety, replace_base
from ...core.edits.part_edits import resolve_part_weights
from ...core.geometry import affine
from ...core.models.point_model import PointModel
from ...core.recipe import BaseShape, Recipe
from ...core.shaping import timeline
from ...core.shaping.evaluation import points_of
from ...core.shaping.recipe_file import StoredShape
from .. import names
from ..accessors import get_mesh, get_scene, get_view_layer, require_value
from ..adapters.vertices import Vertices, suspend_edit_mode
from . import part_groups, shape_keys, storage, timing_curves
from .base import GeneratedShape
from .sphere_points import SpherePoints
from .state import get_state
from .stored_segments import read_intact_segments


class Revision(NamedTuple):
    """What undo in Edit Mode does not restore. Each vertex stores the number of its revision."""

    stored: StoredShape
    curves: timing_curves.KeyframeSnapshot
    unkeyed_frame: float | None


class HandEdits(NamedTuple):
    """How a shape's vertices differ from its recipe.

    Attributes:
        transform: (4, 4) matrix from the recipe's space to the mesh's.
        offsets: (vertex_count, 3) displacements in the mesh's space; zero for added vertices.
        primary_vertices: For each sphere point that has vertices, the least displaced of them.
            The others are duplicates.
    """

    transform: FloatArray
    offsets: FloatArray
    primary_vertices: IntArray


def get_track_labels(recipe: Recipe) -> dict[int, str]:
    """Return the display name of each track of `recipe`."""
    return {timeline.BASE_TRACK_ID: "Base"} | {layer.id: layer.name for layer in recipe.layers}


@lru_cache(maxsize=16)
def _check_recipe_fits(stored: StoredShape, model: PointModel, object_name: str) -> None:
    """Cached, because each property in a panel constructs the shape on every redraw."""
    stored.check_model_compatibility(model, f"'{object_name}'")


class PointShape(SpherePoints, GeneratedShape):
    """A point shape. Constructing one changes nothing, so that panels can use it."""

    UNKEYED_PATH = shape_keys.UNKEYED_PATH
    model: PointModel

    def __init__(self, obj: Object) -> None:
        if not names.is_point_shape(obj):
            raise SpganError(f"'{obj.name}' is not an SP-GAN shape" if obj else "select a shape")
        self.model = storage.load_embedded_model(get_mesh(obj), storage.read_recipe(get_mesh(obj)))
        super().__init__(obj, len(self.model.sphere))
        _check_recipe_fits(storage.read_recipe(get_mesh(obj)), self.model, obj.name)

    @property
    def stored(self) -> StoredShape:
        """The stored recipe. A shape whose shape keys the user deleted has no keyed states."""
        stored = storage.read_recipe(self.mesh)
        if stored.tracks and not shape_keys.has_generated_keys(self.mesh):
            return StoredShape(stored.recipe)
        return stored

    @property
    def animation_owner(self) -> Key | None:
        return self.mesh.shape_keys

    def ensure_animation_owner(self) -> Key:
        return shape_keys.ensure_shape_keys(self.obj)

    def read_region(self, group: str = "") -> FloatArray:
        """Return the weights of a vertex group or of the selection, which must not be empty."""
        weights = self.read_group(group) if group else self.read_selection_weights()
        return resolve_part_weights(self.model, self.recipe, weights)

    def check_editable(self) -> None:
        """Raise SpganError if the mesh belongs to another file."""
        storage.check_editable(self.obj)

    def build_base_with_seed(self, seed: int) -> BaseShape:
        """Return the base of `seed` at the shape's variety, fitted to its box if it has one."""
        base = edits.new_recipe(self.model, seed, self.recipe.base.variety).base
        proportions = names.get_fitted_proportions(self.obj)
        if proportions is not None:
            from ...core.edits.box_fitting import refit_base

            base = refit_base(self.model, base, None, np.array(proportions))
        return base

    def build_recipe_with_seed(self, seed: int) -> Recipe:
        return replace_base(
            self.model, self.recipe, self.build_base_with_seed(seed), self.stored.tracks
        )

    def build_recipe_with_variety(self, variety: float) -> Recipe:
        return change_variety(self.model, self.recipe, variety)

    def use_basis(self) -> AbstractContextManager[None]:
        """Suspend Edit Mode if it would expose a shape key instead of the Basis."""
        return suspend_edit_mode(self.mesh) if self.mesh.shape_keys else nullcontext()

    def read_rest_points(self) -> FloatArray:
        """Return (N, 3): where the recipe last put each sphere point. Deleted points get zeros."""
        rest = np.zeros((self.point_count, 3), np.float32)
        per_vertex = Vertices(self.mesh).read_attribute(names.REST_POSITION, "FLOAT_VECTOR")
        rest[self.sphere_indices[self.generated_vertex_mask]] = per_vertex[
            self.generated_vertex_mask
        ]
        return rest

    def compute_hand_edits(self) -> HandEdits:
        """Separate the applied transform from the displacements of individual vertices."""
        with self.use_basis():
            vertices = Vertices(self.mesh)
            rest = vertices.read_attribute(names.REST_POSITION, "FLOAT_VECTOR")
            positions = vertices.read_positions()
        return self._extract_hand_edits(rest, positions)

    def _extract_hand_edits(self, rest: FloatArray, positions: FloatArray) -> HandEdits:
        transform = affine.estimate_transform(
            rest[self.generated_vertex_mask], positions[self.generated_vertex_mask]
        )
        offsets = positions - affine.transform_points(rest, transform)
        lengths = np.abs(offsets).max(1, initial=0)
        offsets[
            ~self.generated_vertex_mask | (lengths <= affine.compute_rounding_tolerance(positions))
        ] = 0
        order = np.flatnonzero(self.generated_vertex_mask)[
            np.argsort(lengths[self.generated_vertex_mask], kind="stable")
        ]
        primary_vertices = order[np.unique(self.sphere_indices[order], return_index=True)[1]]
        return HandEdits(transform, offsets, primary_vertices)

    def compute_point_offsets(self) -> FloatArray:
        """Return (N, 3): what hand edits and the user's shape keys add, in the recipe's space."""
        with self.use_basis():
            transform, offsets, primary = self.compute_hand_edits()
            offsets = offsets + shape_keys.compute_key_offsets(self.obj, include_generated=False)
        point_offsets = np.zeros((self.point_count, 3), np.float32)
        point_offsets[self.sphere_indices[primary]] = offsets[primary]
        return affine.transform_vectors(point_offsets, affine.invert_transform(transform))

    def sync_after_undo(self) -> None:
        """Make the stored recipe the one that the vertices show."""
        revisions = np.unique(
            Vertices(self.mesh).read_attribute(names.REVISION, "INT")[self.generated_vertex_mask]
        ).tolist()
        if revisions in ([], [storage.compute_revision_number(self.mesh)]):
            return
        earlier = get_state().revisions.get(revisions[0]) if len(revisions) == 1 else None
        if earlier is None or earlier.stored.recipe.model_hash != self.model.hash:
            raise SpganError(
                f"'{self.obj.name}' has points of other shapes joined to it; undo the join, or "
                "delete or separate those points"
            )
        if not (earlier.stored.tracks or self.stored.tracks):
            storage.write_recipe(self.mesh, earlier.stored, self.model)
            return
        self.restore_revision(revisions[0])

    def restore_revision(self, revision_number: int) -> None:
        """Return to an earlier recipe and its keys, if that revision is still cached."""
        earlier = get_state().revisions.get(revision_number)
        if earlier is None or revision_number == storage.compute_revision_number(self.mesh):
            return
        with suspend_edit_mode(self.mesh):
            self._record_revision()
            if earlier.stored.tracks:
                labels = get_track_labels(earlier.stored.recipe)
                timing_curves.restore_keyframes(
                    shape_keys.ensure_shape_keys(self.obj), earlier.curves, labels
                )
            self.prepare_rebuild(earlier.stored, earlier.unkeyed_frame)()

    def _record_revision(self) -> None:
        stored = self.stored
        snapshot = (
            timing_curves.capture_keyframes(require_value(self.animation_owner), set(stored.tracks))
            if stored.tracks
            else {}
        )
        revisions = get_state().revisions
        # Successive revisions share equal keyframes, which take 44 bytes each.
        if (
            snapshot
            and revisions
            and snapshot == (latest := next(reversed(revisions.values()))).curves
        ):
            snapshot = latest.curves
        revision = Revision(stored, snapshot, self.get_unkeyed_frame())
        revisions[storage.compute_revision_number(self.mesh)] = revision

    def begin_change(self) -> None:
        self.check_editable()
        self._record_revision()

    def _write_revision(self, stored: StoredShape) -> None:
        part_groups.refit_model_groups(self, self.model, self.stored.recipe, stored.recipe)
        storage.write_recipe(self.mesh, stored, self.model)
        vertices = Vertices(self.mesh)
        vertices.write_attribute(
            names.REVISION,
            "INT",
            np.full(len(vertices), storage.compute_revision_number(self.mesh)),
        )
        vertices.update_mesh()
        self._record_revision()

    def write_stored_shape(self, stored: StoredShape) -> None:
        self.begin_change()
        self._write_revision(stored)

    def _build_offset_mapping(self) -> shape_keys.VertexMapping:
        transform = self.compute_hand_edits().transform
        if np.array_equal(transform, np.eye(4)):
            return self.convert_to_vertices
        return lambda offsets: self.convert_to_vertices(
            affine.transform_vectors(offsets, transform)
        )

    def _move_vertices(self, points: FloatArray) -> None:
        """Make `points` the rest positions, and keep the applied transform and the hand edits."""
        with self.use_basis():
            vertices = Vertices(self.mesh)
            previous_rest = vertices.read_attribute(names.REST_POSITION, "FLOAT_VECTOR")
            previous_positions = vertices.read_positions()
            transform, offsets, _ = self._extract_hand_edits(previous_rest, previous_positions)
            rest = self.convert_to_vertices(points)
            positions = affine.transform_points(rest, transform) + offsets
            is_moved = self.generated_vertex_mask & (rest != previous_rest).any(1)
            vertices.write_positions(np.where(is_moved[:, None], positions, previous_positions))
            vertices.write_attribute(names.REST_POSITION, "FLOAT_VECTOR", rest)

    def apply_recipe(self, recipe: Recipe) -> None:
        self.begin_change()
        previous = self.stored
        frame = get_scene().frame_current
        track_ids = timeline.get_states_by_track(recipe)
        tracks = {track: states for track, states in previous.tracks.items() if track in track_ids}
        stored = StoredShape(recipe, tracks)
        with self.use_basis():
            if not previous.tracks:
                self._move_vertices(points_of(self.model, recipe))
                self._write_revision(stored)
            elif timeline.has_same_keyed_layers(previous.recipe, recipe, previous.tracks):
                self._show_unkeyed(stored, frame)
                self._write_revision(stored)
            else:
                self.prepare_rebuild(stored, frame)()

    def compute_morph_context(self) -> str:
        """Return a digest of what maps morph targets to shape keys. Needs Object Mode."""
        positions = Vertices(self.mesh).read_positions()
        return hash_items([positions, self.sphere_indices, self.read_rest_points()])

    def prepare_rebuild(
        self, stored: StoredShape, unkeyed_frame: float | None = None
    ) -> Callable[[], None]:
        if not stored.tracks:
            return lambda: self._remove_animation(stored)
        context = self.compute_morph_context()
        segments = read_intact_segments(self.mesh.shape_keys)
        morph = build_morph(self.model, stored.recipe, stored.tracks, segments, context)
        morph = apply_dimensions(morph, self.model, stored.recipe, stored.tracks)
        return lambda: self._write_animation(stored, morph, unkeyed_frame)

    def _remove_animation(self, stored: StoredShape) -> None:
        if self.mesh.shape_keys:
            timing_curves.remove_other_tracks(self.mesh.shape_keys, set())
        shape_keys.remove_generated_keys(self.obj)
        self._move_vertices(points_of(self.model, stored.recipe))
        self._write_revision(stored)

    def _write_animation(
        self, stored: StoredShape, morph: Morph, unkeyed_frame: float | None
    ) -> None:
        keys = shape_keys.ensure_shape_keys(self.obj)
        timing_curves.remove_other_tracks(keys, set(stored.tracks))
        rest = self.read_rest_points()
        shape_keys.write_morph_keys(
            self.obj, morph, stored.tracks, rest, self._build_offset_mapping()
        )
        shape_keys.show_unkeyed_offsets(self.mesh, None)
        keys.update_tag()
        if unkeyed_frame is None:
            # In this order, Blender evaluates the drivers only once.
            self._write_revision(stored)
            get_view_layer().update()
        else:
            get_view_layer().update()
            self._show_unkeyed(stored, unkeyed_frame)
            self._write_revision(stored)

    def _show_unkeyed(self, stored: StoredShape, frame: float) -> None:
        timings = timing_curves.evaluate_timings(
            require_value(self.animation_owner), stored.tracks, frame
        )
        offsets = None
        if timeline.find_changed_tracks(stored.recipe, stored.tracks, timings):
            keyed = timeline.evaluate_recipe_at(stored.recipe, stored.tracks, timings)
            difference = points_of(self.model, stored.recipe) - points_of(self.model, keyed)
            offsets = self._build_offset_mapping()(difference)
        shape_keys.show_unkeyed_offsets(self.mesh, offsets, frame)

    def freeze_recipe(self, recipe: Recipe) -> None:
        """Show `recipe` in every frame, and remove the keyed states. Needs Object Mode."""
        self.prepare_rebuild(replace(self.stored, recipe=recipe, tracks={}))()


def open_point_shape(obj: Object) -> PointShape:
    """Return the point shape `obj`, with its recipe matched to its vertices."""
    shape = PointShape(obj)
    shape.sync_after_undo()
    return shape
