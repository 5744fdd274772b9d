"""The shapes that the user is offered: their seeds, meshes and thumbnails."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..description.search import Match
from ..formats.model_file import THUMBNAIL_SIDE
from ..geometry.asset_mesh import AssetMesh
from ..geometry.rasteriser import ImageArray, render_grid, render_points
from ..models.point_model import PointModel
from ..models.voxel_model import VoxelModel
from ..recipe import Recipe
from ..shaping.evaluation import points_of
from .distinctness import DistinctnessFilter
from .thumbnails import render_thumbnail


class Candidate(NamedTuple):
    """A shape to offer.

    Attributes:
        seed: The seed of the shape or of its part.
        mesh: The mesh, or None if the model has no part library.
        thumbnail: Its RGBA image.
        match: The search result, if the shape is one of a description.
        kind: The tag "kind" of the mesh, if the shape is a variation and has that tag.
    """

    seed: int
    mesh: AssetMesh | None
    thumbnail: ImageArray
    match: Match | None = None
    kind: str = ""


def render_recipe(
    model: PointModel | VoxelModel,
    recipe: Recipe,
    mesh: AssetMesh | None,
    palette: str,
    role_colours: Mapping[str, Sequence[float]] | None = None,
) -> ImageArray:
    """Return the thumbnail of `mesh` or, if that is None, of the points or voxels of `recipe`."""
    if mesh is not None:
        return render_thumbnail(mesh, palette, THUMBNAIL_SIDE, role_colours)
    if isinstance(model, PointModel):
        return render_points(points_of(model, recipe), model.colours, THUMBNAIL_SIDE)
    return render_grid(model.generate_density(recipe.base.latent) > model.threshold, THUMBNAIL_SIDE)


def select_distinct_candidates(
    candidates: Iterable[Candidate | None], count: int, distinctness: DistinctnessFilter
) -> Iterator[Candidate | None]:
    """Yield up to `count` distinct candidates, and None for each rejected one or None.

    The search ends early if `candidates` end, or if `distinctness` is exhausted.
    """
    accepted_count = 0
    for candidate in candidates:
        is_distinct = candidate is not None and distinctness.accept_shape(
            candidate.thumbnail, candidate.mesh
        )
        accepted_count += is_distinct
        yield candidate if is_distinct else None
        if accepted_count == count or distinctness.is_exhausted:
            return
