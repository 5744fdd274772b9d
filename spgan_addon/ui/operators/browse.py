"""Operators that show shapes as thumbnails in the sidebar, and apply the one that is clicked."""

import logging
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event, Object

from ...core.common.errors import SpganError
from ...core.common.limits import offset_seed
from ...scene.accessors import get_mesh, require_value
from ...scene.names import find_surfaces
from ...scene.surfaces.records import read_record
from ..base.context import (
    find_active_shape_object,
    find_selected_shapes,
    has_active_point_shape,
)
from ..base.gallery import Gallery
from ..base.operator import (
    Operator,
    OperatorMixin,
    OperatorResult,
    StepOperator,
    update_surfaces_in_step,
)
from ..base.progress import Steps, enumerate_with_progress, redraw_viewports
from ..base.state import get_ui_state
from ..settings.groups import get_scene_settings
from ..settings.property_factories import create_seed_property
from .described import DescribedShapesMixin
from .descriptions import create_search
from .generate import sample_random_seed

if TYPE_CHECKING:
    from ...core.browsing.candidates import Candidate
    from ...core.browsing.distinctness import DistinctnessFilter
    from ...scene.editing.browsing import VariationScope
    from ...scene.shapes.base import GeneratedShape

logger = logging.getLogger(__name__)

DEFAULT_THUMBNAIL_COUNT = 6
MAX_THUMBNAIL_COUNT = 48


class _GalleryMixin(OperatorMixin):
    """Mixin for the operators that replace the thumbnails. They change nothing in the scene."""

    bl_options = {"REGISTER"}

    count: IntProperty(
        name="Count",
        description="Number of thumbnails",
        default=DEFAULT_THUMBNAIL_COUNT,
        min=1,
        max=MAX_THUMBNAIL_COUNT,
    )

    def fill_gallery(
        self,
        gallery: Gallery,
        candidates: Iterable["Candidate | None"],
        distinctness: "DistinctnessFilter",
    ) -> Steps:
        """Show `gallery` while it fills. If that does not finish, the previous one returns."""
        from ...core.browsing.candidates import select_distinct_candidates

        state = get_ui_state()
        discarded: Gallery | None = gallery
        previous = state.gallery
        state.gallery = gallery
        try:
            for candidate in select_distinct_candidates(candidates, self.count, distinctness):
                if candidate is not None:
                    gallery.add_candidate(candidate)
                yield len(gallery.candidates) / self.count
            if not gallery.candidates:
                raise SpganError(f"found no visibly different shape for '{gallery.title}'")
            discarded = previous
        finally:
            state.gallery = previous if discarded is gallery else gallery
            if discarded is not None:
                discarded.release_previews()
            redraw_viewports()


class BrowseDescription(_GalleryMixin, DescribedShapesMixin, StepOperator):
    """Show thumbnails of shapes that match the description. Click again for more"""

    bl_idname = "spgan.browse_description"
    bl_label = "Browse"

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        gallery = get_ui_state().gallery
        if gallery and gallery.scope is None and not self.properties.is_property_set("seed"):
            self.seed = offset_seed(gallery.candidates[-1].seed, 1)
        return super().invoke(context, event)

    def run_steps(self, context: Context) -> Steps:
        from ...core.browsing.distinctness import DistinctnessFilter
        from ...core.browsing.matches import iterate_match_candidates

        request, *others = self.read_requests()
        if others:
            logger.warning("Browse shows only the first object, '%s'", request.subject.name)
        search = create_search(request, self.variety)
        candidates = iterate_match_candidates(search, self.seed, self.palette)
        gallery = Gallery(request.subject.name, palette=self.palette)
        yield from self.fill_gallery(gallery, candidates, DistinctnessFilter())


class _VariationsMixin(_GalleryMixin):
    """Mixin for the operators that show variations of the active shape."""

    seed: create_seed_property("The first seed to try", options={"SKIP_SAVE"})

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if find_active_shape_object(context) else "Select an SP-GAN shape"

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        if not self.properties.is_property_set("seed"):
            self.seed = sample_random_seed()
        return super().invoke(context, event)

    def create_scope(self, shape: "GeneratedShape") -> "VariationScope":
        """Return what varies."""
        raise NotImplementedError

    def run_steps(self, context: Context) -> Steps:
        from ...core.browsing.distinctness import DistinctnessFilter
        from ...scene.editing.browsing import VariationRenderer
        from ...scene.shapes.lookup import open_generated_shape

        shape = open_generated_shape(require_value(find_active_shape_object(context)))
        scope = self.create_scope(shape)
        renderer = VariationRenderer(shape)
        current = renderer.render_candidate(shape.recipe.base.seed, shape.recipe)
        distinctness = DistinctnessFilter(scope.difference_factor)
        distinctness.accept_shape(current.thumbnail, current.mesh)
        yield 0.0
        candidates = renderer.iterate_variations(scope, self.seed, current.kind)
        gallery = Gallery(scope.part_name or self.bl_label, scope, shape.obj.session_uid)
        yield from self.fill_gallery(gallery, candidates, distinctness)


class BrowseShape(_VariationsMixin, StepOperator):
    """Show thumbnails of other shapes of this kind. The size and the locked parts are kept"""

    bl_idname = "spgan.browse_shape"
    bl_label = "Other Shapes"

    def create_scope(self, shape: "GeneratedShape") -> "VariationScope":
        from ...scene.editing.browsing import VariationScope

        return VariationScope("SHAPE")


class MoreLikeThis(_VariationsMixin, StepOperator):
    """Show thumbnails of the shapes that are most similar to this one"""

    bl_idname = "spgan.more_like_this"
    bl_label = "More Like This"

    def create_scope(self, shape: "GeneratedShape") -> "VariationScope":
        from ...scene.editing.browsing import VariationScope

        return VariationScope("SIMILAR")


class BrowsePart(_VariationsMixin, StepOperator):
    """Show thumbnails of this shape with other versions of one part"""

    bl_idname = "spgan.browse_part"
    bl_label = "Selected Part"

    part: StringProperty(
        name="Part",
        description="A part that the model names. Leave it empty for the selected faces or points",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if has_active_point_shape(context) else "Select an SP-GAN shape with parts"

    def create_scope(self, shape: "GeneratedShape") -> "VariationScope":
        from ...core.edits.part_edits import resolve_part_weights
        from ...scene.editing.browsing import VariationScope
        from ...scene.shapes.point_shape import PointShape

        assert isinstance(shape, PointShape)
        if not self.part:
            return VariationScope("PART", weights=shape.read_region())
        weights = resolve_part_weights(shape.model, shape.recipe, self.part)
        return VariationScope("PART", self.part, weights)


class PickThumbnail(StepOperator):
    """Use this shape"""

    bl_idname = "spgan.pick_thumbnail"
    bl_label = "Pick Thumbnail"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(name="Index", description="Index of the thumbnail", min=0)

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        gallery = get_ui_state().gallery
        is_shown = gallery is not None and gallery.is_valid_for_shape(
            find_active_shape_object(context)
        )
        return None if is_shown else "Browse a description or the active shape first"

    def run_steps(self, context: Context) -> Steps:
        gallery = require_value(get_ui_state().gallery)
        if self.index >= len(gallery.candidates):
            raise SpganError(f"index must be below {len(gallery.candidates)}, got {self.index}")
        if gallery.scope is None:
            self._show_match(gallery, find_active_shape_object(context), context)
        else:
            yield from self._apply_variation(gallery, find_selected_shapes(context))

    def run_reported_steps(self, context: Context) -> Generator[float, None, OperatorResult]:
        from ...scene.shapes.storage import get_recipe_digest

        # Building the mesh, which follows `run_steps`, adds its sources to the recipe.
        result = yield from super().run_reported_steps(context)
        if "FINISHED" in result:
            gallery = require_value(get_ui_state().gallery)
            shape = require_value(find_active_shape_object(context))
            gallery.shape_uid = shape.session_uid
            gallery.picked_index = self.index
            gallery.picked_digest = get_recipe_digest(get_mesh(shape))
        return result

    def _show_match(self, gallery: Gallery, active: Object | None, context: Context) -> None:
        """Add the match, in place of the previous pick if that is active and unchanged."""
        from ...scene.actions import generation
        from ...scene.adapters import selection
        from ...scene.editing.recipe_fields import edit_object_recipe
        from ...scene.surfaces.checksums import is_surface_edited

        match = require_value(gallery.candidates[self.index].match)
        selection.enter_object_mode()
        if (
            active is not None
            and gallery.is_showing_pick(active)
            and not any(is_surface_edited(obj, read_record(obj)) for obj in find_surfaces(active))
        ):
            edit_object_recipe(active, lambda _: match.recipe)
            return
        has_surface = get_scene_settings(context).output == "MESH"
        obj = generation.add_match(match, palette=gallery.palette, has_surface=has_surface)
        selection.select_only([obj])

    def _apply_variation(self, gallery: Gallery, objects: list[Object]) -> Steps:
        """Apply the variation to those of `objects` that have the model of the first one."""
        from ...scene.editing import browsing

        scope = require_value(gallery.scope)
        seed = gallery.candidates[self.index].seed
        for fraction, obj in enumerate_with_progress(browsing.filter_same_model(objects)):
            if obj != objects[0] and scope.part_name:
                scope = replace(scope, weights=None)
            browsing.apply_variation(obj, scope, seed)
            update_surfaces_in_step(obj)
            yield fraction


class CloseThumbnails(Operator):
    """Remove the thumbnails from the sidebar"""

    bl_idname = "spgan.close_thumbnails"
    bl_label = "Close Thumbnails"
    bl_options = {"INTERNAL"}

    def run_operation(self, context: Context) -> None:
        get_ui_state().close_gallery()
        redraw_viewports()


CLASSES = (
    BrowseDescription,
    BrowseShape,
    MoreLikeThis,
    BrowsePart,
    PickThumbnail,
    CloseThumbnails,
)
