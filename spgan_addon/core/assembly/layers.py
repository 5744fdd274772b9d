"""Fitting the base of a recipe, and then replacing the parts that each layer covers."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.cache import memoise_by_content
from ..geometry.point_cloud import build_kd_tree
from ..geometry.surface_sampling import sample_surface
from ..recipe import PartSource
from .fitting import EditContext, PartFitter
from .library import PartLibrary
from .placement import Placement
from .result import build_placed_mesh, list_placed_parts, select_parts
from .target import Target, shuffle_points
from .ties import add_tied_parts

SURFACE_SAMPLE_COUNT = 6000
MAX_FIXED_SAMPLE_COUNT = 1500
# A point has moved if it is this fraction of the size from where it was.
MIN_DISPLACEMENT = 0.012
MAX_RELEVANT_DISTANCE = 0.03
# A part is edited if this fraction of its points is in the layer's region, or has moved.
MIN_EDITED_FRACTION = 0.55
MIN_PARTLY_EDITED_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class FittedShape:
    """The `placements` that fit the (N, 3) `points`, and the `sources` that were chosen last."""

    placements: list[Placement]
    sources: tuple[PartSource, ...]
    points: FloatArray

    def sample_parts(self, library: PartLibrary) -> tuple[FloatArray, IntArray]:
        """Return (M, 3) points on the placed components, and their (M,) parts."""
        mesh = build_placed_mesh(self.placements, np.ones(3))
        samples, faces = sample_surface(mesh, SURFACE_SAMPLE_COUNT)
        library_parts = np.array([library.part_names.index(name) for name in mesh.part_names])
        return samples, library_parts[mesh.vertex_parts[mesh.faces[faces, 0]]]


def _run_fitter(
    fitter: PartFitter, points: FloatArray, sources: tuple[PartSource, ...] | None
) -> FittedShape:
    fit = fitter.choose_parts() if sources is None else fitter.fit_chosen_parts(sources)
    return FittedShape(*fit, points)


@memoise_by_content(32)
def fit_base(
    library: PartLibrary,
    points: FloatArray,
    sources: tuple[PartSource, ...] | None,
    biases: FloatArray | None = None,
) -> FittedShape:
    """Fit the stored `sources`, or else the best ones, to (N, 3) `points` of size 1."""
    fitter = PartFitter(library, Target.from_points(points), biases=biases)
    return _run_fitter(fitter, points, sources)


@lru_cache(maxsize=8)
def label_points(
    library: PartLibrary, shape: FittedShape
) -> tuple[FloatArray, IntArray, FloatArray, IntArray]:
    """Return `shape.sample_parts`, each point's distance from those samples, and its part."""
    samples, sample_parts = shape.sample_parts(library)
    distances, nearest = build_kd_tree(samples).query(shape.points)
    return samples, sample_parts, distances, sample_parts[nearest]


def _find_edited_parts(point_parts: IntArray, is_edited: BoolArray) -> list[int]:
    fractions = np.bincount(point_parts, is_edited) / np.bincount(point_parts).clip(1)
    threshold = np.clip(fractions.max(), MIN_PARTLY_EDITED_FRACTION, MIN_EDITED_FRACTION)
    return np.flatnonzero(fractions >= threshold).tolist()


@memoise_by_content(64)
def fit_layer(
    library: PartLibrary,
    below: FittedShape,
    points: FloatArray,
    sources: tuple[PartSource, ...] | None,
    named_part: int | None = None,
) -> FittedShape:
    """Replace `named_part`, or else the parts whose points a layer moved to (N, 3) `points`."""
    is_moved = np.linalg.norm(points - below.points, axis=1) > MIN_DISPLACEMENT
    if not is_moved.any():
        return FittedShape(below.placements, (), below.points)
    samples, sample_parts, distances, point_parts = label_points(library, below)
    edited_parts = _find_edited_parts(point_parts, is_moved) if named_part is None else [named_part]
    edited_parts = add_tied_parts(below.placements, edited_parts)
    # The layer's parts must not stretch to points that the mesh below it did not explain.
    is_relevant = is_moved | (distances < MAX_RELEVANT_DISTANCE)
    is_edited = is_moved | (is_relevant & np.isin(point_parts, edited_parts))
    is_fixed = ~np.isin(sample_parts, edited_parts)
    if not is_fixed.any():
        return fit_base(library, points, sources)
    kept_parts = list_placed_parts(below.placements) - set(edited_parts)
    edit = EditContext(
        select_parts(below.placements, kept_parts),
        shuffle_points(samples[is_fixed])[:MAX_FIXED_SAMPLE_COUNT],
        points[is_edited],
        tuple(edited_parts),
        set(range(len(library.part_names))) - set(add_tied_parts(below.placements, kept_parts)),
    )
    fitter = PartFitter(library, Target.from_points(points[is_relevant]), edit=edit)
    return _run_fitter(fitter, points, sources)
