"""Rendering the variations of a shape without adding objects, and applying one of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bpy.types import Object

from ...core.assembly.material_overrides import apply_material_overrides
from ...core.assembly.recipe_assembly import assemble_recipe
from ...core.assembly.tags import get_mesh_tags
from ...core.browsing import seeds
from ...core.browsing.candidates import Candidate, render_recipe
from ...core.browsing.distinctness import MAX_CONSECUTIVE_REJECTIONS
from ...core.common.array_types import FloatArray
from ...core.common.limits import offset_seed
from ...core.description.request import KIND_KEY
from ...core.edits import part_edits
from ...core.recipe import Recipe
from .. import names
from ..accessors import cast_array, require_value
from ..shapes import creation
from ..shapes.base import GeneratedShape
from ..shapes.lookup import read_generated_shape
from ..shapes.voxel_shape import VoxelShape
from ..surfaces import material_slots
from ..surfaces.matched_meshes import get_matched_materials
from ..surfaces.records import SurfaceOptions, read_record
from .part_choices import find_shape_library
from .recipe_fields import build_recipe_with_seed, edit_object_recipe, refit_points

# Variations of one part differ in fewer pixels than whole shapes do.
PART_DIFFERENCE_FACTOR = 0.3


@dataclass(frozen=True, eq=False)
class VariationScope:
    """What varies.

    Attributes:
        mode: "SHAPE" for any shape of the same kind, "SIMILAR" for the nearest ones, or "PART".
        part_name: The model's name of the part, or "" for a selection.
        weights: The (N,) region of the part. With None, it is found by `part_name`.
    """

    mode: Literal["SHAPE", "SIMILAR", "PART"]
    part_name: str = ""
    weights: FloatArray | None = None

    @property
    def difference_factor(self) -> float:
        """The argument of `DistinctnessFilter`."""
        return PART_DIFFERENCE_FACTOR if self.mode == "PART" else 1.0

    def iterate_seeds(self, shape: GeneratedShape, first_seed: int, kind: str) -> Iterable[int]:
        """Return the seeds to try on `shape`, whose mesh is of `kind`, the best first."""
        if self.mode == "PART":
            return (offset_seed(first_seed, index) for index in range(seeds.SEARCHED_SEED_COUNT))
        if self.mode == "SIMILAR":
            return seeds.rank_similar_seeds(shape.model, shape.recipe.base, first_seed)
        return seeds.iterate_seeds_of_kind(shape.model, shape.recipe.base, first_seed, kind)

    def build_recipe(self, shape: GeneratedShape, seed: int) -> Recipe:
        """Return the variation `seed` of `shape`, which keeps its size, locks and other edits."""
        if self.mode != "PART":
            return build_recipe_with_seed(shape, seed)
        recipe = part_edits.resample_part(
            shape.model,
            shape.recipe,
            self.part_name if self.weights is None else self.weights,
            seed,
            name=self.part_name,
            keyed_layer_ids=shape.stored.tracks,
        )
        return refit_points(shape, recipe)


class VariationRenderer:
    """Renders recipes with the library and the materials that the mesh of `shape` has."""

    def __init__(self, shape: GeneratedShape) -> None:
        self._shape = shape
        self._model = shape.model
        self._size = None
        if isinstance(shape, VoxelShape):
            self._size = shape.size / creation.get_units_per_metre()
        self._options = SurfaceOptions()
        self._role_colours = {}
        self._library = find_shape_library(shape)
        for surface in names.find_surfaces(shape.obj)[:1]:
            self._options = read_record(surface).options
            for role, material in material_slots.read_user_materials(surface).items():
                if material is not None:
                    self._role_colours[role] = cast_array(material.diffuse_color)[:3]
        for role, material in get_matched_materials(shape.mesh).items():
            colour = cast_array(require_value(material).diffuse_color)
            self._role_colours.setdefault(role, colour[:3])

    def render_candidate(self, seed: int, recipe: Recipe) -> Candidate:
        """Return the mesh and the thumbnail of `recipe`."""
        mesh = None
        kind = ""
        if self._library is not None:
            assembly = assemble_recipe(self._library, self._model, recipe, self._size)
            kind = get_mesh_tags(self._library, assembly).get(KIND_KEY, "")
            mesh = apply_material_overrides(assembly.mesh, self._options.material_overrides)
        palette = self._options.palette
        thumbnail = render_recipe(self._model, recipe, mesh, palette, self._role_colours)
        return Candidate(seed, mesh, thumbnail, kind=kind)

    def iterate_variations(
        self, scope: VariationScope, first_seed: int, kind: str
    ) -> Iterator[Candidate | None]:
        """Yield the variations of the shape, and None for each whose mesh is not of its `kind`.

        A bookshelf and a wardrobe have similar points, so the predicted kind is not sufficient.
        """
        mismatch_count = 0
        for seed in scope.iterate_seeds(self._shape, first_seed, kind):
            candidate = self.render_candidate(seed, scope.build_recipe(self._shape, seed))
            # A matched mesh has no kind.
            is_same_kind = scope.mode == "PART" or kind in (candidate.kind, "")
            mismatch_count = 0 if is_same_kind else mismatch_count + 1
            if mismatch_count > MAX_CONSECUTIVE_REJECTIONS:
                return
            yield candidate if is_same_kind else None


def filter_same_model(objects: Sequence[Object]) -> list[Object]:
    """Return the shapes that have the model, and the class, of the first of `objects`."""
    shapes = [read_generated_shape(obj) for obj in objects]
    keys = [(shape.model.hash, getattr(shape, "category", "")) for shape in shapes]
    return [obj for obj, key in zip(objects, keys, strict=True) if key == keys[0]]


def apply_variation(obj: Object, scope: VariationScope, seed: int) -> None:
    """Give the shape `obj` its variation `seed`."""
    edit_object_recipe(obj, lambda shape: scope.build_recipe(shape, seed))
