"""Operators that make many distinct meshes, and scatter them on surfaces."""

import logging
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Collection, Context, Event, Object

from ...core.common.errors import SpganError
from ...core.common.limits import offset_seed
from ...scene import names
from ...scene.adapters.node_builder import find_modifiers
from ..base.context import get_selected_objects
from ..base.operator import OperatorResult, StepOperator
from ..base.progress import Steps
from ..settings.groups import get_scene_settings
from ..settings.property_factories import MAX_INSTANCE_COUNT, create_collection_size_property
from .described import DescribedShapesMixin
from .descriptions import create_search, parse_text

if TYPE_CHECKING:
    from ...core.description.request import ShapeRequest
    from ...core.description.search import Match

logger = logging.getLogger(__name__)

MAX_COLLECTION_SIZE = 500
DEFAULT_SCATTERED_MESH_COUNT = 50
_SURFACE_TYPES = ("MESH", "SURFACE", "CURVE", "FONT", "META")


class _CollectionMixin(DescribedShapesMixin):
    """Mixin for the operators that add a collection of distinct meshes."""

    is_additive = True

    count: create_collection_size_property(options={"SKIP_SAVE"})
    count_seed_up: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def read_sidebar_settings(self, context: Context) -> None:
        if not self.properties.is_property_set("seed"):
            self.count_seed_up = True
        if not self.properties.is_property_set("count"):
            self.count = get_scene_settings(context).collection_size
        super().read_sidebar_settings(context)

    def list_counts(self, requests: Sequence["ShapeRequest"]) -> list[int]:
        """Return the count that each request states, or else its share of `count`."""
        share, remainder = divmod(self.count, len(requests))
        return [
            request.count or max(1, share + (index < remainder))
            for index, request in enumerate(requests)
        ]

    def format_key(self, requests: Sequence["ShapeRequest"], counts: Sequence[int]) -> str:
        """Return a text that is equal for two collections of the same meaning and size."""
        summaries = [
            replace(request, count=count).format_summary()
            for request, count in zip(requests, counts, strict=True)
        ]
        return "; ".join([*summaries, self.palette])

    def _iterate_matches(
        self, requests: Sequence["ShapeRequest"], counts: Sequence[int]
    ) -> Iterator["Match | None"]:
        """Yield the distinct matches of each request, and None for each rejected one."""
        from ...core.browsing.candidates import select_distinct_candidates
        from ...core.browsing.distinctness import DistinctnessFilter
        from ...core.browsing.matches import iterate_match_candidates

        leader = None
        for request, count in zip(requests, counts, strict=True):
            search = create_search(request, self.variety)
            if request.shares_style:
                leader = leader or next(search.iterate_matches(self.seed))
                search = search.follow_match(leader)
            candidates = iterate_match_candidates(search, self.seed, self.palette)
            for candidate in select_distinct_candidates(candidates, count, DistinctnessFilter()):
                match = candidate.match if candidate else None
                leader = leader or match
                yield match

    def add_collection(
        self, context: Context, requests: Sequence["ShapeRequest"], counts: Sequence[int]
    ) -> Generator[float, None, Collection]:
        """Add and return a collection with `counts` distinct meshes of `requests`."""
        from ...scene.actions import generation
        from ...scene.adapters import selection
        from ...scene.collections import collecting

        total = sum(counts)
        if total > MAX_COLLECTION_SIZE:
            raise SpganError(f"a collection has at most {MAX_COLLECTION_SIZE} meshes, got {total}")
        selection.enter_object_mode()
        name = self.description.strip() or requests[0].subject.name
        collection = collecting.add_collection(name, self.format_key(requests, counts))
        members = []
        seed_count = 0
        for match in self._iterate_matches(requests, counts):
            if match is not None:
                root = generation.add_match(match, palette=self.palette)
                members.append(collecting.convert_to_plain_member(root, self.palette))
                collecting.move_to_collection(members[-1], collection)
                seed_count = max(seed_count, offset_seed(match.seed, -self.seed) + 1)
            yield len(members) / total
        if len(members) < total:
            logger.warning("found only %d visibly different shapes of %d", len(members), total)
        collecting.move_to_grid(members)
        if self.count_seed_up:
            get_scene_settings(context).seed = offset_seed(self.seed, seed_count)
        return collection


class MakeCollection(_CollectionMixin, StepOperator):
    """Add a collection of visibly different meshes that match the description"""

    bl_idname = "spgan.make_collection"
    bl_label = "Make Collection"

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection

        requests = self.read_requests()
        collection = yield from self.add_collection(context, requests, self.list_counts(requests))
        selection.select_only(collection.objects[:])


def _find_scatter_surfaces(context: Context) -> list[Object]:
    """Return the selected objects that can have faces, sorted by name."""
    objects = [
        obj
        for obj in get_selected_objects(context)
        if obj.type in _SURFACE_TYPES and not find_modifiers(obj, names.SCATTER_ROLE)
    ]
    return sorted(objects, key=lambda obj: obj.name)


class Scatter(_CollectionMixin, StepOperator):
    """Spread different meshes that match the description over each selected surface"""

    bl_idname = "spgan.scatter"
    bl_label = "Scatter"

    collection: StringProperty(
        name="Collection",
        description="An existing collection to scatter. Leave it empty to make a new one",
        search=lambda self, context, text: bpy.data.collections.keys(),
        options={"SKIP_SAVE"},
    )
    mesh_count: IntProperty(
        name="Different Meshes",
        description="Maximum number of meshes to make. With a higher count, they repeat",
        default=DEFAULT_SCATTERED_MESH_COUNT,
        min=1,
        max=MAX_COLLECTION_SIZE,
    )
    max_slope: FloatProperty(
        name="Max Slope",
        description="Steeper faces stay empty",
        default=math.radians(45),
        min=0,
        max=math.pi,
        subtype="ANGLE",
    )

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if _find_scatter_surfaces(context) else "Select the surface to scatter on"

    def _list_mesh_counts(self, requests: Sequence["ShapeRequest"]) -> list[int]:
        counts = self.list_counts(requests)
        return [max(1, min(count, count * self.mesh_count // sum(counts))) for count in counts]

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        from ...scene.collections.collecting import find_collection

        self.read_sidebar_settings(context)
        requests = parse_text(self.description, self.model, self.category).requests
        if requests and not self.collection:
            key = self.format_key(requests, self._list_mesh_counts(requests))
            collection = find_collection(key)
            self.collection = collection.name if collection else ""
        return super().invoke(context, event)

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection
        from ...scene.collections import scattering

        surfaces = _find_scatter_surfaces(context)
        has_subject = self.description or self.model or not self.collection
        requests = self.read_requests() if has_subject else ()
        count = sum(self.list_counts(requests)) if requests else self.count
        if count > MAX_INSTANCE_COUNT:
            raise SpganError(f"expected at most {MAX_INSTANCE_COUNT} instances, got {count}")
        if not self.collection:
            mesh_counts = self._list_mesh_counts(requests)
            collection = yield from self.add_collection(context, requests, mesh_counts)
        elif self.collection in bpy.data.collections:
            collection = bpy.data.collections[self.collection]
        else:
            raise SpganError(f"there is no collection '{self.collection}'")
        selection.enter_object_mode()
        objects = [
            scattering.add_scatter_object(
                surface, collection, count, offset_seed(self.seed, index), self.max_slope
            )
            for index, surface in enumerate(surfaces)
        ]
        selection.select_only(objects)
        if not self.collection:
            scattering.set_collection_excluded(collection)


CLASSES = (MakeCollection, Scatter)
