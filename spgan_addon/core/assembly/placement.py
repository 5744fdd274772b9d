"""The affine map of each component: the nearest to a warp that keeps the component's character.

Planes stay flat and rods straight, circles stay round, boards and rods keep their thickness, and
what is parallel to an axis stays so unless it is clearly tilted.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.blas import matmul_transposed
from ..geometry.affine import compute_cofactors
from ..geometry.asset_mesh import AssetMesh
from ..geometry.mesh import normalise_vectors
from .bending import Bend, RecordedBend
from .registration import Warp
from .source import NOT_ROUND, Source

# An axis is thin if it is near the component's shortest and well below its longest.
MAX_THIN_TO_SHORTEST = 2.5
MAX_THIN_TO_LONGEST = 0.3
# Fractions of the source's size. The points of a shape do not resolve a smaller thickness.
UNRESOLVED_THICKNESS = 0.035
DETAIL_MARGIN = 0.04
MAX_THICKNESS_CHANGE = 1.3
MIN_TILT_SINE = 0.08
MIN_STRETCH = 0.2
# The Gauss points of a box. The affine fit at these is the least-squares fit over the box.
PROBES = np.array(list(product((-1, 1), repeat=3))) / np.sqrt(3)


@dataclass(frozen=True, eq=False)
class Placement:
    """Components of one source, each with its affine map.

    Attributes:
        source: The source, with C components.
        is_placed: The (C,) mask of the components in use.
        face_materials: The (F,) material of each face of the source.
        frames: (C, 4, 3) images of each component's centre, and of its three half axes.
        is_locked: The (C, 4, 3) mask of the entries of `frames` that contacts must not change.
        bend: The deformation of the flexible components, before their affine maps.
    """

    source: Source
    is_placed: BoolArray
    face_materials: IntArray
    frames: FloatArray
    is_locked: BoolArray
    bend: Bend | RecordedBend | None = None

    def select_components(self, mask: BoolArray) -> "Placement":
        """Return the placement of only the components in the (C,) `mask`."""
        return replace(self, is_placed=self.is_placed & mask)

    def scale_frames(self, scales: FloatArray, offset: FloatArray) -> "Placement":
        """Return the placement under the map `scales * position + offset`. Both are (3,)."""
        frames = self.frames * scales
        frames[:, 0] += offset
        return replace(self, frames=frames)

    @property
    def vertex_mask(self) -> BoolArray:
        """The (V,) mask of the source's vertices that are placed."""
        return self.is_placed.take(self.source.vertex_components)

    def compute_frame_weights(self, components: IntArray, points: FloatArray) -> FloatArray:
        """Return the (K, 4) weights of the rows of `frames` that give the images of `points`."""
        if self.bend:
            points = self.bend.transform_points(components, points)
        return self._compute_affine_weights(components, points)

    def _compute_affine_weights(self, components: IntArray, points: FloatArray) -> FloatArray:
        source = self.source
        offsets = points - source.centres.take(components, 0)
        inverse_half_axes = (source.axes / source.radii[..., None]).take(components, 0)
        weights = np.ones((len(points), 4))
        weights[:, 1:] = np.einsum("nkc,nc->nk", inverse_half_axes, offsets)
        return weights

    def transform_points(self, components: IntArray, points: FloatArray) -> FloatArray:
        """Return the images of (K, 3) `points` of the source's (K,) `components`."""
        return self._apply_frames(components, self.compute_frame_weights(components, points))

    def _apply_frames(self, components: IntArray, weights: FloatArray) -> FloatArray:
        return np.asarray(np.einsum("nk,nkc->nc", weights, self.frames.take(components, 0)))

    @cached_property
    def matrices(self) -> FloatArray:
        """The (C, 3, 3) linear parts of the maps, for column vectors."""
        handles = self.frames[:, 1:] / self.source.radii[..., None]
        return np.asarray(np.einsum("nkr,nkc->nrc", handles, self.source.axes))

    @cached_property
    def vertices(self) -> FloatArray:
        """The (V, 3) images of all vertices of the source."""
        components = self.source.vertex_components
        points = (self.bend or self.source.mesh).vertices
        return self._apply_frames(components, self._compute_affine_weights(components, points))

    def build_mesh(self, scale: FloatArray) -> AssetMesh:
        """Return the placed components, scaled by the (3,) `scale`, with any metric UVs."""
        source = self.source
        matrices = self.matrices * scale[:, None]
        cofactors = compute_cofactors(matrices).astype(np.float32)
        normals = (self.bend or source.mesh).normals @ cofactors.swapaxes(1, 2).take(
            source.face_components, 0
        )
        uvs = source.mesh.uvs
        if source.has_metric_uvs:
            stretch = np.einsum("nra,ntab,nrb->nt", matrices, source.tangent_moments, matrices)
            uvs = uvs * np.sqrt(stretch).astype(np.float32)[source.face_components, None]
        mesh = replace(
            source.mesh,
            vertices=(self.vertices * scale).astype(np.float32),
            uvs=uvs,
            normals=normalise_vectors(normals),
            face_materials=self.face_materials,
        )
        return mesh.select_faces(self.is_placed[source.face_components])


def _find_enclosing_components(source: Source, half_axes: FloatArray, mask: BoolArray) -> IntArray:
    """Return for each component the largest in `mask` whose box holds its own, or itself."""
    # Each component's centre and half axes, along each axis of each other component.
    vectors = np.concatenate([source.centres[None], half_axes.swapaxes(0, 1)]).reshape(-1, 3)
    axes = source.axes.swapaxes(0, 1)
    local = matmul_transposed(vectors, axes.reshape(-1, 3)).reshape(4, len(mask), 3, len(mask))
    extents = np.abs(local[0] - np.einsum("kpc,pc->kp", axes, source.centres))
    extents += np.abs(local[1:]).max(0)
    is_enclosed = (extents <= source.radii.T + DETAIL_MARGIN * source.size).all(1)
    areas = np.sort(source.radii)[:, 1:].prod(1)
    is_enclosed &= mask & (areas > 3 * areas[:, None])
    return np.where(is_enclosed.any(1), (is_enclosed * areas).argmax(1), np.arange(len(areas)))


def _constrain_frames(
    source: Source, images: FloatArray, scale: float
) -> tuple[FloatArray, BoolArray]:
    """Return the frames nearest to the (C, 8, 3) `images` of `PROBES`, and their locks."""
    radii = source.radii
    axes = source.axes
    centres = images.mean(1)
    tangents = np.einsum("sk,nsc->nkc", PROBES, images) / (
        np.square(PROBES[:, 0]).sum() * radii[..., None]
    )

    is_unresolved = 2 * radii < UNRESOLVED_THICKNESS * source.size
    is_thin = radii <= MAX_THIN_TO_SHORTEST * radii.min(1, keepdims=True)
    is_thin &= radii <= MAX_THIN_TO_LONGEST * radii.max(1, keepdims=True)
    is_thin |= is_unresolved
    is_radial = (source.round_axes[:, None] != np.arange(3)) & (source.round_axes != NOT_ROUND)[
        :, None
    ]
    is_rigid = is_thin | is_radial

    along = np.einsum("nkc,nkc->nk", tangents, axes)
    stretch = along.clip(MIN_STRETCH * scale)
    limits = np.where(is_unresolved, 1, MAX_THICKNESS_CHANGE)
    stretch = np.where(is_thin, stretch.clip(scale / limits, scale * limits), stretch)
    mean_radial = (stretch * is_radial).sum(1, keepdims=True) / is_radial.sum(
        1, keepdims=True
    ).clip(1)
    stretch = np.where(is_radial, mean_radial, stretch)
    tangents += (stretch - along)[..., None] * axes
    tangents = np.where(is_rigid[..., None], stretch[..., None] * axes, tangents)

    is_zero = np.abs(axes) < 1e-3
    is_level = (is_thin.sum(1) == 1) & (is_thin & is_zero[..., :2].all(2)).any(1)
    is_upright = is_level | (is_radial & ~is_thin).any(1)
    is_slight = np.abs(normalise_vectors(tangents)) < MIN_TILT_SINE
    is_aligned = is_zero & (is_slight | is_upright[:, None, None])
    tangents[is_aligned] = 0
    # A rigid axis turns with the others, and stays perpendicular to them. The determinant keeps
    # the direction of left-handed axes.
    lengths = stretch * np.linalg.det(axes)[:, None]
    perpendiculars = normalise_vectors(compute_cofactors(tangents)) * lengths[..., None]
    tangents = np.where(is_rigid[..., None], perpendiculars, tangents)

    frames = np.concatenate([centres[:, None], tangents * radii[..., None]], 1)
    is_locked = np.zeros(frames.shape, bool)
    is_locked[:, 1:] = is_aligned | is_rigid[..., None]
    return frames, is_locked


def place_components(source: Source, is_placed: BoolArray, warp: Warp) -> Placement:
    """Approximate `warp` on the components in the (C,) mask `is_placed`.

    A detail, such as a drawer or a wheel, follows the map of the component that encloses it.
    """
    half_axes = source.axes * source.radii[..., None]
    probes = source.centres[:, None] + np.einsum("sk,nkc->nsc", PROBES, half_axes)
    images = warp.transform_points(probes.reshape(-1, 3)).reshape(probes.shape).astype(float)
    frames, is_locked = _constrain_frames(source, images, warp.uniform_scale)
    placement = Placement(source, is_placed, source.mesh.face_materials, frames, is_locked)
    parents = _find_enclosing_components(source, half_axes, is_placed)
    is_detail = is_placed & (parents != np.arange(len(parents)))
    if source.is_flexible is not None and (source.is_flexible & is_placed).any():
        placement = replace(placement, bend=Bend(source, warp, frames))
        is_detail &= ~source.is_flexible
    if not is_detail.any():
        return placement
    images[is_detail] = placement.transform_points(
        parents[is_detail].repeat(len(PROBES)), probes[is_detail].reshape(-1, 3)
    ).reshape(-1, *PROBES.shape)
    frames, is_locked = _constrain_frames(source, images, warp.uniform_scale)
    return replace(placement, frames=frames, is_locked=is_locked)
