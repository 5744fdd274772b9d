"""Rejecting shapes that look like one that was accepted before."""

import zlib

import numpy as np

from ..common.array_types import FloatArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.rasteriser import ImageArray

DESCRIPTOR_SIDE = 16
# Differences are those of `_compute_differences`.
PREFERRED_DIFFERENCE = 0.15
MIN_DIFFERENCE = 0.05
# Meshes of equal topology are stretched copies of the same parts, and look alike for longer.
EQUAL_TOPOLOGY_FACTOR = 3
RELAXATION_FACTOR = 0.8
MAX_CONSECUTIVE_REJECTIONS = 24


def _compute_descriptor(thumbnail: ImageArray) -> FloatArray:
    """Return the (pixels, 4) premultiplied RGBA values of the downsampled `thumbnail`."""
    pixels = thumbnail / np.float32(255)
    pixels[..., :3] *= pixels[..., 3:]
    block_shape = (DESCRIPTOR_SIDE, len(thumbnail) // DESCRIPTOR_SIDE)
    return pixels.reshape(*block_shape, *block_shape, 4).mean((1, 3)).reshape(-1, 4)


def _compute_differences(descriptors: FloatArray, descriptor: FloatArray) -> FloatArray:
    """Return the (S,) mean differences of colour or coverage, from 0 to 1, over both shapes."""
    union_areas = np.maximum(descriptors[..., 3], descriptor[:, 3]).sum(1)
    return np.abs(descriptors - descriptor).max(2).sum(1) / union_areas.clip(1e-9)


class DistinctnessFilter:
    """Accepts a shape if its thumbnail differs from that of every accepted one.

    Each rejection lowers the required difference for the next shape, down to `MIN_DIFFERENCE`, so
    that a narrow description still gives its most different shapes.

    Args:
        difference_factor: Scales the required difference, for shapes that vary only in one part.
    """

    def __init__(self, difference_factor: float = 1.0) -> None:
        self._difference_factor = difference_factor
        self._descriptors = np.zeros((0, DESCRIPTOR_SIDE**2, 4), np.float32)
        self._topology_checksums: list[int | None] = []
        self._rejection_count = 0

    @property
    def is_exhausted(self) -> bool:
        """Whether so many shapes in a row were rejected that the search should end."""
        return self._rejection_count >= MAX_CONSECUTIVE_REJECTIONS

    def accept_shape(self, thumbnail: ImageArray, mesh: AssetMesh | None) -> bool:
        """Return whether the shape is distinct and, if so, record it.

        Args:
            thumbnail: Its RGBA image, whose side is a multiple of `DESCRIPTOR_SIDE`.
            mesh: Its assembled mesh, if it has one.
        """
        descriptor = _compute_descriptor(thumbnail)
        checksum = None if mesh is None else zlib.crc32(mesh.faces.tobytes())
        is_same_topology = [mesh is not None and c == checksum for c in self._topology_checksums]
        preferred = PREFERRED_DIFFERENCE * np.where(is_same_topology, EQUAL_TOPOLOGY_FACTOR, 1)
        required = (preferred * RELAXATION_FACTOR**self._rejection_count).clip(MIN_DIFFERENCE)
        differences = _compute_differences(self._descriptors, descriptor)
        if (differences < self._difference_factor * required).any():
            self._rejection_count += 1
            return False
        self._descriptors = np.concatenate([self._descriptors, descriptor[None]])
        self._topology_checksums.append(checksum)
        self._rejection_count = 0
        return True
