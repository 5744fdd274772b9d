"""An object whose density fields follow a recipe. Its base is a conditioned latent.

Field 0 is the unkeyed recipe. The keyed states and the steps between them follow it.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np
from bpy.types import Material, Mesh, NodesModifier, Object
from mathutils import Matrix

from ...core.common.array_types import BoolArray, FloatArray
from ...core.common.errors import SpganError
from ...core.geometry import boxes
from ...core.models.voxel_model import VoxelModel
from ...core.recipe import BaseShape, Recipe, interpolate_linearly
from ...core.shaping import timeline
from ...core.shaping.recipe_file import StoredShape
from .. import names
from ..accessors import get_mesh, get_scene
from ..adapters.compatibility import get_input_property, set_input
from ..adapters.node_builder import find_modifiers
from ..display import point_nodes, voxel_nodes
from . import storage, timing_curves
from .base import GeneratedShape, check_key_count

FIELDS_PER_KEY = 6
MAX_VOXEL_KEYS = 64


def _generate_field(
    model: VoxelModel, conditioned_latent: FloatArray, density: FloatArray | None = None
) -> FloatArray:
    if density is None:
        density = model.generate_density(conditioned_latent)
    return density[boxes.compute_centred_slices(model.compute_cell_counts(conditioned_latent))]


def add_voxel_shape(
    model: VoxelModel,
    base: BaseShape,
    material: Material | None = None,
    density: FloatArray | None = None,
) -> Object:
    """Create a voxel shape from the conditioned latent of `base`. The caller links it.

    `density` is the (32, 32, 32) density of `base`, if the caller has generated it in a batch.
    """
    name = model.decode_category(base.latent)
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    get_mesh(obj)[names.VOXELS] = True
    voxel_nodes.add_voxel_display(obj, model.threshold, material)
    voxel_nodes.write_fields(get_mesh(obj), [_generate_field(model, base.latent, density)])
    storage.write_recipe(get_mesh(obj), StoredShape(Recipe(model.name, model.hash, base)), model)
    return obj


class VoxelShape(GeneratedShape):
    """A voxel shape. Constructing one changes nothing, so that panels can use it."""

    UNKEYED_PATH = f'["{names.UNKEYED_PROPERTY}"]'
    model: VoxelModel

    def __init__(self, obj: Object) -> None:
        self.obj = obj
        self.mesh = get_mesh(obj)
        self.model = storage.load_embedded_model(get_mesh(obj), self.stored)
        for state in (self.stored.recipe.base, *self.stored.tracks.get(timeline.BASE_TRACK_ID, ())):
            if state.latent.shape != (self.model.conditioning_size,):
                raise SpganError(f"'{obj.name}': its recipe does not fit its model")

    @property
    def stored(self) -> StoredShape:
        return storage.read_recipe(self.mesh)

    @property
    def animation_owner(self) -> Mesh:
        return self.mesh

    def ensure_animation_owner(self) -> Mesh:
        return self.mesh

    @property
    def category(self) -> str:
        """The category that shows at the current frame."""
        return self.model.decode_category(self.recipe.base.latent)

    @property
    def size(self) -> FloatArray:
        """The (3,) side lengths in the world. `matrix_world` is stale until the next update."""
        obj = self.obj
        parent = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix()
        return 2 * np.linalg.norm(np.array(parent @ obj.matrix_basis)[:3, :3], axis=0)

    def compute_occupancy(self) -> BoolArray:
        """Return the (x, y, z) mask of the voxels inside the box that show at the current frame."""
        if self.stored.tracks or not voxel_nodes.has_only_fields(self.mesh):
            field = _generate_field(self.model, self.recipe.base.latent)
        else:
            field = voxel_nodes.read_fields(self.mesh)[0]
        threshold = point_nodes.get_display_input(self.obj, "Threshold", self.model.threshold)
        return np.asarray(field > threshold)

    def write_stored_shape(self, stored: StoredShape) -> None:
        storage.write_recipe(self.mesh, stored, self.model)

    def _get_latent_base(self) -> BaseShape:
        base = self.recipe.base
        return replace(base, latent=self.model.decode_condition(base.latent).latent)

    def _build_recipe(self, latent_base: BaseShape, category: str) -> Recipe:
        conditioned_latent = self.model.build_conditioning_vector(
            latent_base.latent, category, self.size
        )
        return replace(self.recipe, base=replace(latent_base, latent=conditioned_latent))

    def build_recipe_for_size(self) -> Recipe:
        """Return the current recipe, conditioned on the object's current size."""
        return self._build_recipe(self._get_latent_base(), self.category)

    def build_recipe_with_seed(self, seed: int, category: str | None = None) -> Recipe:
        category = category or self.category
        variety = self.recipe.base.variety
        base = BaseShape(self.model.latent(seed, category, variety), seed, variety)
        return self._build_recipe(base, category)

    def build_recipe_with_variety(self, variety: float) -> Recipe:
        prior = self.model.file.categories[self.category].prior
        return self._build_recipe(
            prior.change_variety(self._get_latent_base(), variety), self.category
        )

    def begin_change(self) -> None:
        storage.check_editable(self.obj)
        if self.mesh.is_editmode:
            raise SpganError("leave Edit Mode; apply the modifier to edit a voxel shape by hand")
        if not voxel_nodes.has_only_fields(self.mesh):
            raise SpganError(
                f"the mesh of '{self.obj.name}' was joined with another or edited by hand, and a "
                "new shape would replace it; separate your geometry from it first"
            )

    def restore_applied_transform(self) -> None:
        """Move a transform that was applied to the mesh back to the objects that use it."""
        transform = voxel_nodes.extract_applied_transform(self.mesh)
        if transform is not None:
            for obj in self._find_users():
                obj.matrix_basis = obj.matrix_basis @ transform

    def _find_users(self) -> list[Object]:
        if self.mesh.users == 1:
            return [self.obj]
        return [obj for obj in bpy.data.objects if get_mesh(obj) == self.mesh]

    def _write_fields(self, stored: StoredShape, keyed_fields: list[FloatArray]) -> None:
        unkeyed_field = _generate_field(self.model, stored.recipe.base.latent)
        self.restore_applied_transform()
        voxel_nodes.write_fields(self.mesh, [unkeyed_field, *keyed_fields])
        storage.write_recipe(self.mesh, stored, self.model)

    def _show_unkeyed(self, frame: float | None, persistent: bool = True) -> None:
        stored = self.stored
        if frame is not None and not timeline.find_changed_tracks(
            stored.recipe, stored.tracks, self.evaluate_timings(frame)
        ):
            frame = None
        self.mesh[names.UNKEYED_PROPERTY] = float(frame == get_scene().frame_current)
        if persistent:
            timing_curves.set_pulse(self.mesh, self.UNKEYED_PATH, frame)

    def apply_recipe(self, recipe: Recipe, persistent: bool = True) -> None:
        """Show and store `recipe`. On a keyed shape it becomes the unkeyed edit.

        Without `persistent` that edit ends with the next change of frame, as the unkeyed scale
        of the box that caused it does.
        """
        self.begin_change()
        tracks = self.stored.tracks
        keyed_fields = voxel_nodes.read_fields(self.mesh)[1:] if tracks else []
        self._write_fields(StoredShape(recipe, tracks), keyed_fields)
        if tracks:
            self._show_unkeyed(get_scene().frame_current, persistent)

    def prepare_rebuild(
        self, stored: StoredShape, unkeyed_frame: float | None = None
    ) -> Callable[[], None]:
        keyed_latents = [state.latent for state in stored.tracks.get(timeline.BASE_TRACK_ID, ())]
        check_key_count(len(keyed_latents), MAX_VOXEL_KEYS)
        weights = np.arange(FIELDS_PER_KEY) / FIELDS_PER_KEY
        steps = [
            interpolate_linearly(a, b, weight)
            for a, b in pairwise(keyed_latents)
            for weight in weights
        ]
        fields = [
            _generate_field(self.model, conditioned_latent)
            for conditioned_latent in (*steps, *keyed_latents[-1:])
        ]
        return lambda: self._write_animation(stored, fields, unkeyed_frame)

    def _write_animation(
        self, stored: StoredShape, keyed_fields: list[FloatArray], unkeyed_frame: float | None
    ) -> None:
        self._write_fields(stored, keyed_fields)
        self.mesh[names.UNKEYED_PROPERTY] = 0.0
        timing_curves.remove_other_tracks(self.mesh, set(stored.tracks))
        for obj in self._find_users():
            for modifier in find_modifiers(obj, names.VOXEL_DISPLAY_ROLE):
                self._add_field_index_driver(modifier, len(keyed_fields))
        if keyed_fields:
            self._show_unkeyed(unkeyed_frame)
        elif timing_curves.find_curves(self.mesh, self.UNKEYED_PATH):
            timing_curves.set_pulse(self.mesh, self.UNKEYED_PATH, None)

    def _add_field_index_driver(self, modifier: NodesModifier, keyed_field_count: int) -> None:
        owner, name = get_input_property(modifier, "Field")
        owner.driver_remove(name)
        set_input(modifier, "Field", 0.0)
        if keyed_field_count:
            index = f"min({keyed_field_count},1+max(0,t)*{FIELDS_PER_KEY})"
            variables = {"t": names.BASE_TIMING, "u": names.UNKEYED_PROPERTY}
            timing_curves.configure_scripted_driver(
                owner.driver_add(name), f"(1-u)*{index}", self.mesh, variables
            )
