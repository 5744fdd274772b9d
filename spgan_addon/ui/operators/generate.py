"""Operators that generate shapes and sample seeds."""

import logging
import random
from collections.abc import Generator

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Material, Object

from ...core.common.batches import split_into_batches
from ...core.common.errors import SpganError
from ...core.common.limits import offset_seed
from ...core.palettes import MaterialOverride
from ...scene import names
from ..base.context import (
    find_selected_shapes,
)
from ..base.operator import (
    OperatorMixin,
    OperatorResult,
    StepOperator,
    update_surfaces_in_step,
)
from ..base.progress import Steps, enumerate_with_progress, scale_progress
from ..settings.groups import (
    get_active_layer_row,
    get_mesh_settings,
    get_object_settings,
    get_scene_settings,
)
from ..settings.property_factories import (
    MAX_GRID_SHAPE_COUNT,
    create_model_property,
    create_palette_property,
    create_seed_property,
    create_shape_count_property,
    create_variety_property,
)
from .descriptions import create_search, load_named_model, parse_text

logger = logging.getLogger(__name__)

# The part of the progress bar for the shapes of a grid. Their meshes take the rest.
SHAPE_PROGRESS_FRACTION = 0.2
# Random seeds are short enough to write down.
RANDOM_SEED_LIMIT = 1_000_000

# Steps that return the new objects, and the number of seeds that they have used or skipped.
AdditionSteps = Generator[float, None, tuple[list[Object], int]]


def sample_random_seed() -> int:
    """Return a random seed below `RANDOM_SEED_LIMIT`."""
    return random.SystemRandom().randrange(RANDOM_SEED_LIMIT)


class SurfaceOutputMixin(OperatorMixin):
    """Mixin for the operators that add shapes, and can show them as finished meshes."""

    surface: BoolProperty(
        name="Mesh",
        description="Add the finished mesh in place of points or voxels, if the model has a part "
        "library",
        options={"SKIP_SAVE"},
    )
    palette: create_palette_property(options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        settings = get_scene_settings(context)
        if not self.properties.is_property_set("surface"):
            self.surface = settings.output == "MESH"
        if not self.properties.is_property_set("palette"):
            self.palette = settings.palette
        return super().invoke(context, event)

    def add_surfaces(
        self, objects: list[Object], palette: str = "", materials: tuple[MaterialOverride, ...] = ()
    ) -> None:
        """With `surface`, mesh the fill of each of `objects` or, if it has none, the object.

        `palette` replaces that of the operator.
        """
        if self.surface:
            from ...scene.surfaces.lifecycle import add_default_surfaces

            fills = names.find_fills(objects)
            shapes = [fills.get(obj, obj) for obj in objects]
            add_default_surfaces(shapes, palette or self.palette, materials)


class SeededShapeMixin(SurfaceOutputMixin):
    """Mixin for the operators that generate shapes from consecutive seeds."""

    seed: create_seed_property(
        "Seed of the shape. Several shapes get consecutive seeds", options={"SKIP_SAVE"}
    )
    variety: create_variety_property()
    material: StringProperty(
        name="Material",
        description="Leave it empty for the default material",
        search=lambda self, context, text: bpy.data.materials.keys(),
    )
    count_seed_up: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        # The search menu and shortcuts pass no seed, and must not repeat the previous shape.
        if not self.properties.is_property_set("seed"):
            self.seed = get_scene_settings(context).seed
            self.count_seed_up = True
        return super().invoke(context, event)

    def get_material(self) -> Material | None:
        """Return the material that `material` names, or None if it is empty."""
        if self.material and self.material not in bpy.data.materials:
            raise SpganError(f"there is no material '{self.material}'")
        return bpy.data.materials.get(self.material)

    def advance_scene_seed(self, context: Context, count: int) -> None:
        """With `count_seed_up`, move the scene's seed past the `count` seeds that were used."""
        if self.count_seed_up:
            get_scene_settings(context).seed = offset_seed(self.seed, count)


class Generate(SeededShapeMixin, StepOperator):
    """Add a new shape at the 3D cursor"""

    bl_idname = "spgan.generate"
    bl_label = "Generate"
    is_additive = True

    description: StringProperty(
        name="Description",
        description="What to make, such as: round dining table with a pedestal, 120 cm wide. It "
        "chooses the model, unless that is given, and selects the first seeds that match",
        options={"SKIP_SAVE"},
    )
    model: create_model_property("chair")
    count: create_shape_count_property()
    category: StringProperty(options={"HIDDEN", "SKIP_SAVE"})

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection

        add_shapes = self._add_described_shapes if self.description.strip() else self._add_grid
        objects, seed_count = yield from add_shapes(self.get_material())
        selection.select_only(objects)
        self.advance_scene_seed(context, seed_count)

    def _add_grid(self, material: Material | None) -> AdditionSteps:
        from ...scene.actions import generation
        from ...scene.adapters import selection

        model = load_named_model(self.model)
        selection.enter_object_mode()
        steps = generation.generate_grid(
            model,
            first_seed=self.seed,
            count=self.count,
            variety=self.variety,
            material=material,
            category=self.category,
        )
        shape_fraction = SHAPE_PROGRESS_FRACTION if self.surface else 1
        objects = yield from scale_progress(steps, 0, shape_fraction)
        for fraction, batch in split_into_batches(objects):
            self.add_surfaces(list(batch))
            yield 1 - (1 - shape_fraction) * (1 - fraction)
        return objects, self.count

    def _add_described_shapes(self, material: Material | None) -> AdditionSteps:
        from ...core.description.composition import iterate_description_matches
        from ...scene.actions import generation
        from ...scene.adapters import selection

        is_property_set = self.properties.is_property_set
        model_name = self.model if is_property_set("model") else ""
        description = parse_text(self.description, model_name, self.category)
        if description.error:
            raise SpganError(description.error)
        if description.unknown_terms:
            logger.warning("%s", description.format_warning())
        requests = description.requests
        counts = [
            request.count or (self.count if len(requests) == 1 else 1) for request in requests
        ]
        if sum(counts) > MAX_GRID_SHAPE_COUNT:
            raise SpganError(f"expected at most {MAX_GRID_SHAPE_COUNT} shapes, got {sum(counts)}")
        if self.count not in (1, sum(counts)):
            logger.warning("the description gives the count, so Count %d was not used", self.count)
        has_materials = any(request.materials or request.palette for request in requests)
        has_surface = self.surface if is_property_set("surface") else has_materials
        searches = [create_search(request, self.variety) for request in requests]
        selection.enter_object_mode()
        added = []
        for _, match in iterate_description_matches(searches, counts, self.seed):
            obj = generation.add_match(
                match, palette=self.palette, has_surface=has_surface, material=material
            )
            added.append((match, obj))
            yield len(added) / sum(counts)
        generation.set_match_locations(added)
        seed_count = max(offset_seed(match.seed, -self.seed) for match, _ in added) + 1
        return [obj for _, obj in added], seed_count


class RandomSeed(StepOperator):
    """Set a random seed"""

    bl_idname = "spgan.random_seed"
    bl_label = "Random Seed"
    bl_options = {"UNDO", "INTERNAL"}

    target: EnumProperty(
        items=[("SCENE", "Next Shape", ""), ("SHAPE", "Shape", ""), ("LAYER", "Layer", "")]
    )

    def run_steps(self, context: Context) -> Steps:
        if self.target == "SCENE":
            get_scene_settings(context).seed = sample_random_seed()
            return
        shapes = find_selected_shapes(context)
        if not shapes:
            raise SpganError("select an SP-GAN shape or a filled box")
        if self.target == "SHAPE":
            for fraction, obj in enumerate_with_progress(shapes):
                get_object_settings(obj).seed = sample_random_seed()
                update_surfaces_in_step(obj)
                yield fraction
            return
        row = get_active_layer_row(get_mesh_settings(shapes[0]))
        if row is None:
            raise SpganError("choose a layer in the list")
        row.seed = sample_random_seed()


CLASSES = (Generate, RandomSeed)
