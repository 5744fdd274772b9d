"""Selecting the seeds whose meshes meet a request. A seed's own shape is never changed for it."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..assembly.library import PartLibrary
from ..assembly.material_overrides import apply_material_overrides, list_matching_overrides
from ..assembly.recipe_assembly import assemble_recipe
from ..assembly.result import Assembly
from ..assembly.retrieval import Scope, rank_sources
from ..assembly.tags import get_mesh_tags, list_part_kinds
from ..assembly.target import Target
from ..common.array_types import FloatArray
from ..common.errors import SpganError
from ..common.limits import offset_seed
from ..edits import new_recipe, set_dimensions
from ..edits.box_fitting import refit_base
from ..geometry import boxes
from ..geometry.asset_mesh import AssetMesh
from ..models.point_model import PointModel
from ..models.voxel_model import VoxelModel
from ..networks.prior import check_seed
from ..palettes import MaterialOverride
from ..recipe import ABSENT_KIND, ANY_KIND, BaseShape, PartSource, Recipe, SourceChoice
from ..refinement.part_kinds import set_part_kind
from ..refinement.style import LegStyle, find_support_part, get_leg_style, list_similar_kinds
from ..shaping.evaluation import points_of
from .request import STYLE_KEY, ShapeRequest, TagCondition
from .screening import BATCH_SIZE, TagScreen, estimate_sizes, match_tag_columns
from .sizing import SizePlan, build_size_plan

# The search for one result fails after this many batches, or this many meshes that do not match.
MAX_BATCH_COUNT = 96
MAX_REJECTED_MESH_COUNT = 40
# After this many meshes that do not match, a wrong part is replaced, and then all parts are. The
# points of a seed do not resolve details, so its predicted tags are often not those of its mesh.
MIN_REJECTIONS_TO_REPLACE_PART = 3
MIN_REJECTIONS_TO_REPLACE_SOURCE = 6
# The errors of the logarithm of a size: from a subset of the points, and from all of them.
ESTIMATE_MARGIN = 0.08
POINT_MARGIN = 0.02
SIZE_BATCH_SIZE = 8


@dataclass(frozen=True, eq=False)
class Match:
    """The shape of one seed in a `search`. Its mesh is assembled when it is first needed.

    Attributes:
        recipe: The seed's recipe, with the exact lengths and the replaced parts of the request.
    """

    search: "ShapeSearch"
    recipe: Recipe

    @property
    def seed(self) -> int:
        """The seed of `recipe`."""
        return self.recipe.base.seed

    @cached_property
    def assembly(self) -> Assembly | None:
        """The mesh before any material override, or None if the model has no part library."""
        search = self.search
        box_size = search.box_size if isinstance(search.model, VoxelModel) else None
        if search.library is None:
            return None
        return assemble_recipe(search.library, search.model, self.recipe, box_size)

    @cached_property
    def bounds(self) -> FloatArray:
        """The (2, 3) lower and upper corner of the shape, in metres."""
        model = self.search.model
        if isinstance(model, VoxelModel):
            return np.array([[-0.5, -0.5, 0], [0.5, 0.5, 1]]) * self.search.box_size
        points = self.assembly.mesh.vertices if self.assembly else points_of(model, self.recipe)
        return np.array([points.min(0), points.max(0)])

    @cached_property
    def tags(self) -> dict[str, str]:
        """The tags that the mesh has. Empty if the model has no part library."""
        library = self.search.library
        return get_mesh_tags(library, self.assembly) if library and self.assembly else {}

    @cached_property
    def leg_style(self) -> LegStyle | None:
        """The style of the legs or the base of a point model's mesh, if it has those."""
        search = self.search
        if search.library is None or not isinstance(search.model, PointModel):
            return None
        return get_leg_style(search.library, search.model, self.recipe)

    @cached_property
    def materials(self) -> tuple[MaterialOverride, ...]:
        """The overrides that give the mesh the request's materials, and those that it matches."""
        leader = self.search.leader
        if leader is None or leader.mesh is None or self.assembly is None:
            return self.search.request.materials
        matching_overrides = list_matching_overrides(self.assembly.mesh, leader.mesh)
        return (*matching_overrides, *self.search.request.materials)

    @cached_property
    def mesh(self) -> AssetMesh | None:
        """The mesh in metres with its `materials`, or None if the model has no part library."""
        if self.assembly is None:
            return None
        return apply_material_overrides(self.assembly.mesh, self.materials)


class ShapeSearch:
    """Finds the seeds for a request.

    Args:
        request: What to find.
        model: The model of its subject.
        library: The parts of the meshes. Without one, the predicted tags are taken as true.
        variety: From 0 to 2.
        box_size: The (3,) sides in metres of a box that the shapes fill, in place of the sizes
            of `request`.
        leader: The shape whose style and materials the results are to match.

    Raises:
        SpganError: The model has no such shape.
    """

    def __init__(
        self,
        request: ShapeRequest,
        model: PointModel | VoxelModel,
        library: PartLibrary | None,
        variety: float = 1.0,
        box_size: FloatArray | None = None,
        leader: Match | None = None,
    ) -> None:
        self.request = request
        self.model = model
        self.library = library
        self.variety = variety
        self.leader = leader
        self._given_box_size = box_size
        self._can_replace = (
            library is not None and isinstance(model, PointModel) and box_size is None
        )
        self._part_kinds = list_part_kinds(library) if library and self._can_replace else {}
        self._part_conditions = [item for item in request.tags if item.key in self._part_kinds]
        enforces_preferences = self._can_replace and leader is not None
        self._screen = TagScreen(
            request, model, library, variety, list(self._part_kinds), enforces_preferences
        )
        self._shape_conditions = [
            item
            for item in self._screen.seed_conditions
            if item.key not in self._part_kinds
            or (enforces_preferences and item not in request.tags)
        ]
        self._size_plan = SizePlan()
        if box_size is None and request.has_size:
            self._size_plan = build_size_plan(request, self._screen.measure_reference_sizes())

    def _list_style_conditions(self, leader: Match) -> Iterator[TagCondition]:
        """Yield the preferences for a shape that matches `leader`, the most important first."""
        leg_style = leader.leg_style
        style = leader.tags.get(STYLE_KEY)
        # A plain table top has the largest area, and so gives the tag, but the legs show the style.
        if leg_style and all(item.key != STYLE_KEY for item in leader.search.request.tags):
            style = leg_style.style
        if style:
            yield TagCondition(STYLE_KEY, (style,))
        if leg_style and self.library and (part := find_support_part(self.library)):
            for kind in list_similar_kinds(self.library, part, leg_style):
                yield TagCondition(part, (kind,))

    def follow_match(self, leader: Match) -> "ShapeSearch":
        """Return this search for shapes in the style, the materials and the palette of `leader`."""
        conditions = self._list_style_conditions(leader)
        vocabulary = self.request.subject.tag_vocabulary
        request = replace(
            self.request,
            preferred_tags=(
                *self.request.preferred_tags,
                *(condition for condition in conditions if condition.key in vocabulary),
            ),
            palette=self.request.palette or leader.search.request.palette,
        )
        return ShapeSearch(
            request, self.model, self.library, self.variety, self._given_box_size, leader
        )

    @cached_property
    def box_size(self) -> FloatArray:
        """The (3,) sides in metres of the box that a voxel model's shapes fill."""
        if self._given_box_size is not None:
            return self._given_box_size
        plan = self._size_plan
        size = np.asarray(self.model.get_default_size(self.request.subject.category))
        if self.request.tags or plan.has_conditions:
            references = self._screen.measure_reference_sizes()
            size = np.median(references[plan.accept_sizes(references)], 0)
        lengths = np.array(plan.compute_lengths(size), float)
        return np.where(np.isnan(lengths), size, lengths).round(4)

    def _build_natural_recipe(self, seed: int) -> Recipe:
        model = self.model
        if isinstance(model, VoxelModel):
            category = self.request.subject.category
            latent = model.latent(seed, category, self.variety)
            vector = model.build_conditioning_vector(latent, category, self.box_size)
            return Recipe(model.name, model.hash, BaseShape(vector, seed, self.variety))
        recipe = new_recipe(model, seed, self.variety)
        if self._given_box_size is None:
            return recipe
        proportions = boxes.compute_log_proportions(self._given_box_size).round(2)
        return replace(recipe, base=refit_base(model, recipe.base, None, proportions))

    def _replace_source(self, match: Match) -> Match:
        """Take all parts from the most similar source with the right tags, if they are wrong."""
        if self._has_tags(match, self._shape_conditions):
            return match
        library = self.library
        assert library is not None and match.assembly and isinstance(self.model, PointModel)
        ranked = rank_sources(
            library, Scope(), Target.from_points(points_of(self.model, match.recipe))
        )
        source = int(ranked[np.isin(ranked, self._screen.list_matching_sources())][0])
        parts = np.unique(library.samples[3, source]).tolist()
        (base_key,) = match.assembly.choice.sources
        sources = tuple(PartSource(part, source, False) for part in parts)
        choice = SourceChoice(library.hash, {base_key: sources})
        return Match(self, replace(match.recipe, source_choice=choice))

    def _replace_parts(self, match: Match) -> Match:
        for part in dict.fromkeys(condition.key for condition in self._part_conditions):
            conditions = [item for item in self._part_conditions if item.key == part]
            kinds = [
                kind
                for kind in self._part_kinds[part]
                if all(condition.is_met_by(kind) for condition in conditions)
            ]
            if self._has_tags(match, conditions):
                continue
            if not kinds:
                raise SpganError(f"the part library has no '{conditions[0].format_text()}'")
            is_any_kind = {*kinds, ABSENT_KIND} == {*self._part_kinds[part]} != {*kinds}
            kind = ANY_KIND if is_any_kind else kinds[match.seed % len(kinds)]
            assert self.library is not None and isinstance(self.model, PointModel)
            match = Match(self, set_part_kind(self.library, self.model, match.recipe, part, kind))
        return match

    def _resize_match(self, match: Match) -> Match:
        if not (isinstance(self.model, PointModel) and self._size_plan.has_conditions):
            return match
        size = np.ptp(points_of(self.model, match.recipe), axis=0)
        lengths = self._size_plan.compute_lengths(size)
        return Match(self, set_dimensions(match.recipe, lengths)) if any(lengths) else match

    def build_match(self, seed: int) -> Match:
        """Return the shape of a `seed` that `iterate_matches` has given, without testing it."""
        match = Match(self, self._build_natural_recipe(seed))
        if self._can_replace:
            match = self._replace_parts(self._replace_source(match))
        return self._resize_match(match)

    def _has_tags(self, match: Match, conditions: list[TagCondition]) -> bool:
        # A mesh that lacks a part has no tag for it, unless another of its sources has.
        return all(
            condition.is_met_by(match.tags.get(condition.key, ABSENT_KIND))
            for condition in conditions
            if condition.key in self._screen.source_keys
        )

    def _verify_match(self, natural: Match, rejected_count: int) -> Match | None:
        """Return the finished shape of `natural` if its mesh meets the request.

        The more meshes have been rejected since the last match, the more may be replaced.
        """
        conditions = self._screen.seed_conditions
        if self._can_replace and rejected_count >= MIN_REJECTIONS_TO_REPLACE_SOURCE:
            natural = self._replace_source(natural)
        if rejected_count >= MIN_REJECTIONS_TO_REPLACE_PART:
            conditions = self._shape_conditions
        if not self._has_tags(natural, conditions):
            return None
        if self._size_plan.ranges and isinstance(self.model, PointModel):
            size = np.ptp(natural.bounds, axis=0)
            if not replace(self._size_plan, tolerance=np.inf).accept_sizes(size[None])[0]:
                return None
        try:
            match = self._replace_parts(natural)
        except SpganError:
            return None
        return self._resize_match(match) if self._has_tags(match, self._part_conditions) else None

    def _iterate_candidates(self, batch_index: int, first_seed: int) -> Iterator[Match]:
        """Yield the seeds of a batch, from `first_seed` on, whose predictions meet the request."""
        batch = self._screen.get_batch(batch_index)
        seeds = batch_index * BATCH_SIZE + np.arange(BATCH_SIZE)
        rows = np.flatnonzero(
            match_tag_columns(batch.tags, BATCH_SIZE, self._screen.predicted_conditions)
        )
        rows = rows[seeds[rows] >= first_seed]
        plan = self._size_plan
        model = self.model
        if not (plan.has_conditions and isinstance(model, PointModel)):
            yield from (Match(self, self._build_natural_recipe(s)) for s in seeds[rows].tolist())
            return
        for start in range(0, len(rows), SIZE_BATCH_SIZE):
            chunk = rows[start : start + SIZE_BATCH_SIZE]
            is_near = plan.accept_sizes(
                estimate_sizes(model, batch.latents[chunk]), ESTIMATE_MARGIN
            )
            for seed in seeds[chunk[is_near]].tolist():
                recipe = self._build_natural_recipe(seed)
                size = np.ptp(points_of(model, recipe), axis=0)
                if plan.accept_sizes(size[None], POINT_MARGIN)[0]:
                    yield Match(self, recipe)

    def iterate_matches(self, first_seed: int, known_seeds: Container[int] = ()) -> Iterator[Match]:
        """Yield the matching shapes from `first_seed` on, without end.

        Args:
            first_seed: The first seed to test.
            known_seeds: Seeds that an equal search has yielded. They are not tested again, and
                their matches lack exact lengths and replaced parts: see `build_match`.

        Raises:
            SpganError: No further match was found in reasonable time.
        """
        seed = check_seed(first_seed)
        batch_count = rejected_count = 0
        while batch_count < MAX_BATCH_COUNT and rejected_count < MAX_REJECTED_MESH_COUNT:
            batch_count += 1
            for natural in self._iterate_candidates(seed // BATCH_SIZE, seed):
                match = (
                    natural
                    if natural.seed in known_seeds
                    else self._verify_match(natural, rejected_count)
                )
                rejected_count += 1
                if match:
                    batch_count = rejected_count = 0
                    yield match
                elif rejected_count >= MAX_REJECTED_MESH_COUNT:
                    break
            seed = offset_seed(seed, BATCH_SIZE - seed % BATCH_SIZE)
        raise SpganError(
            f"the model rarely makes '{self.request.format_summary()}', and no further seed was "
            "found; leave out a word"
        )
