"""The training clouds: halved if symmetric, and ordered for stratified sampling."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from scipy.spatial import cKDTree
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.point_cloud import compute_kd_tree_order
from spgan_addon.core.geometry.sphere import MIRROR_X

from ..metrics.connectivity import compute_connected_percentage

# A fitted surface ends short of its target's edge, which would leave a gap at the mirror plane.
# So a half fades out over this distance on both sides, and with its image has a uniform density.
MIRROR_OVERLAP = 0.06
MIN_SYMMETRIC_FRACTION = 0.7
MIN_CONNECTED_PERCENTAGE = 90
PROBE_SHAPE_COUNT = 64
HISTOGRAM_BINS = 16
HISTOGRAM_BLUR_SIGMA = 0.8
BOUNDS_MARGIN = 0.02
DENSITY_RADIUS = 0.2
DENSITY_EXPONENT = -0.5
# A variance that limits the tilt along a shape's thin axes.
CENTROID_DAMPING = 2e-3


def _select_probe_clouds(clouds: FloatArray) -> FloatArray:
    return clouds[:: max(1, len(clouds) // PROBE_SHAPE_COUNT)].astype(float)


def is_symmetric(clouds: FloatArray) -> bool:
    """Return whether most `clouds` match their mirror image to within their point spacing."""
    votes = []
    for cloud in _select_probe_clouds(clouds):
        tree = cKDTree(np.unique(cloud, axis=0))
        spacing = tree.query(tree.data, 2)[0][:, 1].mean()
        votes.append(np.percentile(tree.query(cloud * MIRROR_X)[0], 90) < 2 * spacing)
    return bool(np.mean(votes) >= MIN_SYMMETRIC_FRACTION)


def compute_histograms(clouds: Tensor, bounds: Tensor) -> Tensor:
    """Return the (shapes, bins) blurred occupancy of a coarse grid between the (2, 3) `bounds`."""
    bins = HISTOGRAM_BINS
    positions = (clouds.float() - bounds[0]) / (bounds[1] - bounds[0]) * bins
    indices = (positions.long().clamp(0, bins - 1) * torch.tensor([bins**2, bins, 1])).sum(-1)
    counts = torch.zeros(len(clouds), bins**3).scatter_add_(1, indices, torch.ones(indices.shape))
    grids = counts.numpy().reshape(-1, bins, bins, bins)
    blurred = gaussian_filter(grids, HISTOGRAM_BLUR_SIGMA, axes=(1, 2, 3))
    return torch.from_numpy(np.sqrt(blurred / clouds.shape[1])).flatten(1)


def gather_points(clouds: Tensor, indices: Tensor) -> Tensor:
    """Return the (shapes, count, 3) points of `clouds` at the (shapes, count) `indices`."""
    return clouds.gather(1, indices[..., None].expand(-1, -1, 3))


def _restore_centroid(points: Tensor, weights: Tensor, area_weights: Tensor) -> Tensor:
    """Tilt `weights` exponentially, so that `points` have the mean that `area_weights` give them.

    Generated clouds are then centred where the real ones are, although their thin parts are denser.
    """
    offsets = points - area_weights @ points / area_weights.sum()
    weights = weights / weights.sum()
    covariance = (offsets.T * weights) @ offsets + CENTROID_DAMPING * torch.eye(points.shape[1])
    return weights * (-offsets @ torch.linalg.solve(covariance, weights @ offsets)).exp()


def _compute_sampling_weights(points: Tensor, mirror: bool) -> Tensor:
    """Return a weight of up to 255 per point. Thin parts get more, or they would break."""
    fractions = torch.ones(len(points))
    neighbours = points[::4]
    if mirror:
        fractions = (0.5 + 0.5 * points[:, 0] / MIRROR_OVERLAP).clamp(1e-6, 1)
        neighbours = torch.cat([neighbours, neighbours * torch.from_numpy(MIRROR_X)])
    kernel = (1 - torch.cdist(points, neighbours) / DENSITY_RADIUS).clamp(min=0)
    density = kernel @ fractions[::4].repeat(2 if mirror else 1)
    weights = fractions * (density + 0.5) ** DENSITY_EXPONENT
    weights = _restore_centroid(points[:, 1:] if mirror else points, weights, fractions)
    return (255 * weights / weights.max()).round()


class PointDataset:
    """The (shapes, points, 3) training `clouds`. With `mirror`, only their halves at x >= 0.

    Attributes:
        is_connected: Whether nearly all shapes are connected. If not, no loss may connect them.
    """

    def __init__(self, clouds: FloatArray, mirror: bool) -> None:
        point_count = clouds.shape[1] // (2 if mirror else 1)
        self.clouds = torch.empty((len(clouds), point_count, 3), dtype=torch.float16)
        self.weights = torch.empty((len(clouds), point_count), dtype=torch.uint8)
        connected_percentage = compute_connected_percentage(_select_probe_clouds(clouds))
        self.is_connected = connected_percentage >= MIN_CONNECTED_PERCENTAGE
        for index, cloud in enumerate(clouds):
            points = np.array(cloud, np.float32)
            if mirror:
                order = np.argsort(points[:, 0] < -MIRROR_OVERLAP, kind="stable")
                points = points[order[:point_count]]
            # In k-d tree order, consecutive points form a compact patch.
            ordered = torch.from_numpy(points[compute_kd_tree_order(points)])
            self.clouds[index] = ordered
            self.weights[index] = _compute_sampling_weights(ordered, mirror)

    def __len__(self) -> int:
        return len(self.clouds)

    def move_to_device(self, device: torch.device) -> None:
        self.clouds = self.clouds.to(device)
        self.weights = self.weights.to(device)

    def compute_bounds(self) -> Tensor:
        """Return the (2, 3) corners of a box around all clouds."""
        lower = self.clouds.amin((0, 1)) - BOUNDS_MARGIN
        upper = self.clouds.amax((0, 1)) + BOUNDS_MARGIN
        return torch.stack([lower, upper]).float()

    def sample_batch(self, indices: Tensor, point_count: int) -> tuple[Tensor, Tensor]:
        """Return the clouds at `indices`, and a stratified `point_count`-point subset of each."""
        clouds = self.clouds[indices].float()
        cumulative = self.weights[indices].float().cumsum(1)
        jitter = torch.rand(len(indices), point_count, device=clouds.device)
        quantiles = (torch.arange(point_count, device=clouds.device) + jitter) / point_count
        selected = torch.searchsorted(cumulative, quantiles * cumulative[:, -1:])
        return clouds, gather_points(clouds, selected.clamp(max=clouds.shape[1] - 1))
