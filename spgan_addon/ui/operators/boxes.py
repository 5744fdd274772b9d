"""Operators that add boxes and fill them."""

import logging
from collections import defaultdict
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ...core.common.batches import split_into_batches
from ...core.common.errors import SpganError
from ...core.common.limits import offset_seed
from ...scene import names
from ...scene.accessors import get_view_layer
from ..base.context import (
    get_selected_objects,
)
from ..base.operator import (
    Operator,
    StepOperator,
)
from ..base.progress import Steps, enumerate_with_progress, scale_progress
from ..settings.catalogue import get_model_categories
from ..settings.property_factories import (
    create_model_property,
    create_style_property,
)
from .descriptions import (
    create_search,
    get_default_voxel_model_name,
    list_model_subjects,
    load_named_model,
)
from .generate import SeededShapeMixin

if TYPE_CHECKING:
    from ...core.description.request import ShapeRequest
    from ...core.description.search import Match

logger = logging.getLogger(__name__)

# The progress after choosing the shapes, and after generating them. Their meshes follow.
PLANNING_FRACTION = 0.3
FILLING_FRACTION = 0.5
# With a style, boxes whose sides in metres agree in this many decimals get one shape.
EQUAL_SIZE_DECIMALS = 2
_NON_GEOMETRY_TYPES = ("CAMERA", "LIGHT", "SPEAKER", "LIGHT_PROBE")


class _PlannedFill(NamedTuple):
    """What will fill `box`, and the subject that its name gives, or "".

    `match` is None if `seed` was taken without a search.
    """

    box: Object
    request: "ShapeRequest"
    seed: int
    named_subject: str
    match: "Match | None"


def _match_materials(plans: list[_PlannedFill]) -> list[_PlannedFill]:
    """Give the `plans` with a style one wood and metal, unless their names give materials."""
    from ...scene.boxes.styles import list_shared_overrides

    meshes = {
        plan.box: plan.match.mesh
        for plan in plans
        if plan.request.preferred_tags and plan.match and plan.match.mesh
    }
    overrides = dict(zip(meshes, list_shared_overrides(list(meshes.values())), strict=True))
    return [
        plan._replace(request=replace(plan.request, materials=overrides[plan.box]))
        if plan.box in overrides and not plan.request.materials
        else plan
        for plan in plans
    ]


def _search_categories(operator: Any, context: Context, text: str) -> list[str]:
    return get_model_categories(operator.model)


def _create_category_property(description: str) -> Any:
    return StringProperty(
        name="Class",
        description=description,
        search=_search_categories,
        options={"SKIP_SAVE"},
    )


class AddBox(Operator):
    """Add a box of the class's usual size at the 3D cursor"""

    bl_idname = "spgan.add_box"
    bl_label = "Add Box"

    model: create_model_property("")
    category: _create_category_property("The class of the shape that will fill the box")

    def run_operation(self, context: Context) -> None:
        from ...scene.adapters import selection
        from ...scene.boxes import filling

        model = load_named_model(self.model)
        selection.enter_object_mode()
        selection.select_only([filling.add_box(model, self.category)])


def _find_selected_boxes(context: Context) -> list[Object]:
    """Return the selected boxes, sorted by name. A fill or its surface counts as its box."""
    shapes = {obj: names.resolve_shape(obj) for obj in get_selected_objects(context)}
    objects = {shape.parent if names.is_fill(shape) else obj for obj, shape in shapes.items()}
    boxes = [obj for obj in objects if obj is not None and obj.type not in _NON_GEOMETRY_TYPES]
    return sorted(boxes, key=lambda obj: obj.name)


class FillBox(SeededShapeMixin, StepOperator):
    """Fill each selected box, or the bounds of any other selected object, with a shape"""

    bl_idname = "spgan.fill_box"
    bl_label = "Fill Box"

    model: create_model_property("")
    category: _create_category_property(
        "Leave it empty to fill each box with what its name describes"
    )
    style: create_style_property(options={"SKIP_SAVE"})
    usual_category: StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    hide_blockout: BoolProperty(
        name="Hide Blockout",
        description="Draw filled objects as wire and leave them out of renders",
        default=True,
    )

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if _find_selected_boxes(context) else "Select a box, or any object"

    def _find_match(
        self, box: Object, request: "ShapeRequest", size: Any, seed: int, used_seeds: set[int]
    ) -> "Match | None":
        """Return the first shape of `size` from `seed` on that has the tags of `request`."""
        from ...scene.boxes import naming

        # A search would drop a rare preference without a warning.
        tags = request.tags + request.preferred_tags
        if not tags:
            return None
        try:
            strict_request = replace(request, tags=tags, preferred_tags=())
            search = create_search(strict_request, self.variety, size)
            return naming.find_unused_match(search, seed, used_seeds)
        except SpganError as error:
            if request.preferred_tags:
                logger.warning(
                    "'%s' has another style, since no %s shape fits it", box.name, self.style
                )
                request = replace(request, preferred_tags=())
                return self._find_match(box, request, size, seed, used_seeds)
            logger.warning("the name '%s' was not met: %s", box.name, error)
            return None

    def _plan_fills(self, boxes: list[Object]) -> Generator[float, None, list[_PlannedFill]]:
        """Choose the shape of each of `boxes`, and change nothing."""
        from ...core.description.subjects import list_styles
        from ...scene.boxes import naming, placement, styles
        from ...scene.shapes.creation import get_units_per_metre

        model_name = self.model or get_default_voxel_model_name()
        model = load_named_model(model_name)
        subject_groups = [list_model_subjects(model_name)]
        if not self.model:
            subject_groups.append(list_model_subjects())
        fills = names.find_fills(boxes)
        style = styles.resolve_style(self.style, list_styles(subject_groups[-1]))
        plans = []
        plans_by_key: dict[object, _PlannedFill] = {}
        used_seeds: set[int] = set()
        for index, box in enumerate(boxes):
            placement.compute_box_size(box)
            request, named_subject = naming.read_box_request(
                box, fills.get(box), model, subject_groups, self.category, self.usual_category
            )
            request = styles.add_style_preference(request, style)
            size = placement.compute_box_size(box, fills.get(box)) / get_units_per_metre()
            key = (request, *size.round(EQUAL_SIZE_DECIMALS)) if style else box
            if key not in plans_by_key:
                seed = offset_seed(self.seed, index)
                match = self._find_match(box, request, size, seed, used_seeds)
                seed = match.seed if match else seed
                used_seeds.add(seed)
                plans_by_key[key] = _PlannedFill(box, request, seed, named_subject, match)
            plans.append(plans_by_key[key]._replace(box=box, named_subject=named_subject))
            yield (index + 1) / len(boxes)
        return _match_materials(plans)

    def _fill_planned_boxes(
        self, plans: list[_PlannedFill]
    ) -> Generator[float, None, list[_PlannedFill]]:
        """Fill the boxes of each model in batches. Returns the plans that were carried out."""
        from ...scene.actions.generation import MIN_SHAPES_PER_STEP
        from ...scene.boxes import filling

        material = self.get_material()
        orders_by_model = defaultdict(list)
        for box, request, seed, *_ in plans:
            order = filling.FillOrder(box, seed, request.subject.category)
            orders_by_model[request.subject.model_name].append(order)
        filled_boxes = set()
        errors = []
        for name, orders in orders_by_model.items():
            model = load_named_model(name)
            batch_size = max(MIN_SHAPES_PER_STEP, model.runner.batch_size)
            for _, batch in split_into_batches(orders, batch_size):
                try:
                    filled_boxes |= {*filling.fill_boxes(batch, model, self.variety, material)}
                except SpganError as error:
                    errors.append(error)
                yield len(filled_boxes) / len(plans)
        if not filled_boxes:
            raise errors[0]
        for cause in errors:
            logger.warning("%s", cause)
        return [plan for plan in plans if plan.box in filled_boxes]

    def run_steps(self, context: Context) -> Steps:
        from ...scene.actions import object_actions
        from ...scene.adapters import selection
        from ...scene.boxes import naming

        boxes = _find_selected_boxes(context)
        get_view_layer().update()
        plans = yield from scale_progress(self._plan_fills(boxes), 0, PLANNING_FRACTION)
        selection.enter_object_mode()
        steps = self._fill_planned_boxes(plans)
        filled_plans = yield from scale_progress(steps, PLANNING_FRACTION, FILLING_FRACTION)
        for fraction, plan in enumerate_with_progress(filled_plans):
            box, request, _, named_subject, _ = plan
            naming.record_named_subject(box, named_subject)
            naming.apply_named_materials(box, request)
            self.add_surfaces([box], request.palette, request.materials)
            yield FILLING_FRACTION + (1 - FILLING_FRACTION) * fraction
        if self.hide_blockout:
            object_actions.hide_blockout_objects(plan.box for plan in filled_plans)
        if get_view_layer().objects.active is None:
            selection.select_only(boxes)
        seed_count = max(offset_seed(plan.seed, -self.seed) for plan in plans) + 1
        self.advance_scene_seed(context, seed_count)


CLASSES = (AddBox, FillBox)
