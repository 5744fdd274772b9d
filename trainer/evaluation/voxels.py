"""The scores of a voxel model on the boxes of held-out shapes, and those of real shapes."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.geometry import boxes, rasteriser
from spgan_addon.core.geometry.point_cloud import normalise_to_unit_ball
from spgan_addon.core.geometry.rasteriser import ImageArray
from spgan_addon.core.models.voxel_model import VoxelModel

from ..data.sampling import POINT_COUNT
from ..data.shape_set import Solids
from ..data.solids import resample_to_original_proportions
from ..data.tags import ShapeTags
from ..inference import TorchRunner
from ..metrics.chamfer import CloudDistances
from ..metrics.connectivity import is_grid_connected
from ..metrics.distribution import (
    Scores,
    average_scores,
    compute_distribution_scores,
    summarise_draws,
)
from ..networks.critics import LightCritic
from ..voxels.dataset import list_class_names
from .attributes import DescribedClouds, predict_shape_tags, score_attributes
from .classifier_training import train_classifier

SIDE_VARIATION = 0.25
MAX_REFERENCE_COUNT_PER_CLASS = 200
CLASSIFIER_STEP_COUNT = 600
CLASSIFIER_BATCH_SIZE = 32
NOVELTY_PROBE_COUNT = 10
SHEET_NEIGHBOUR_COUNT = 5

# By class name: (shapes, 32, 32, 32) grids, and their (shapes, 3) box sizes.
ClassGrids = dict[str, BoolArray]
ClassSizes = dict[str, FloatArray]
ClassTags = dict[str, list[dict[str, str]]]


def compute_box_iou(grid: BoolArray, size: FloatArray) -> float:
    """Return the IoU of the bounds of `grid` and a box of `size`, each with a longest side of 1."""
    slices = boxes.compute_occupied_slices(grid)
    cell_counts = np.array([side.stop - side.start for side in slices], float)
    actual = cell_counts / max(cell_counts.max(), 1)
    expected = size / size.max()
    intersection = np.minimum(actual, expected).prod()
    return float(intersection / (actual.prod() + expected.prod() - intersection))


def _sample_surface_cloud(grid: BoolArray) -> FloatArray:
    """Return (POINT_COUNT, 3) points in the unit ball, spread over the boundary voxels."""
    cells = np.argwhere(grid & ~ndimage.binary_erosion(grid)) if grid.any() else np.zeros((1, 3))
    random = np.random.default_rng(len(cells))
    selected = np.resize(random.permutation(cells), (POINT_COUNT, 3)).astype(float)
    return normalise_to_unit_ball(selected + random.random((POINT_COUNT, 3)))


def _sample_surface_clouds(grids: BoolArray) -> FloatArray:
    return np.array([_sample_surface_cloud(grid) for grid in grids])


def _train_grid_classifier(
    class_grids: ClassGrids, device: torch.device
) -> Callable[[BoolArray], IntArray]:
    """Return a function from grids to the indices of their classes in `class_grids`."""
    labels = np.repeat(range(len(class_grids)), list(map(len, class_grids.values())))
    training_grids = np.concatenate(list(class_grids.values()))
    torch.manual_seed(0)
    network = LightCritic(1, len(class_grids)).to(device)

    def compute_logits(grids: BoolArray) -> Tensor:
        return network(torch.from_numpy(grids).to(device).float()[:, None])

    def compute_batch_loss() -> Tensor:
        indices = torch.randint(len(labels), (CLASSIFIER_BATCH_SIZE,)).numpy()
        targets = torch.tensor(labels[indices], device=device)
        return functional.cross_entropy(compute_logits(training_grids[indices]), targets)

    schedule = (step / CLASSIFIER_STEP_COUNT for step in range(CLASSIFIER_STEP_COUNT))
    train_classifier(network, compute_batch_loss, schedule)
    network.requires_grad_(False)
    return lambda grids: compute_logits(grids).argmax(1).cpu().numpy()


class VoxelEvaluation:
    """Compares samples of `model` with the held-out `reference`, class by class.

    `training` is needed for novelty, class accuracy and the scores of real shapes. `tags` are
    those of both, and `draw_count` is the number of independent sets of samples.
    """

    def __init__(
        self,
        model: VoxelModel,
        reference: Solids,
        training: Solids | None,
        tags: ShapeTags,
        device: torch.device,
        draw_count: int,
    ) -> None:
        self.tags = tags
        self.draw_count = draw_count
        self.model = model
        self.device = device
        self.runner = TorchRunner(model, device)
        self.random = np.random.RandomState(0)
        self.reference, self.reference_sizes, self.reference_tags = self._group_by_class(
            reference, MAX_REFERENCE_COUNT_PER_CLASS
        )
        self.training, _, self.training_tags = (
            self._group_by_class(training) if training else ({}, {}, {})
        )
        self.samples: ClassGrids = {}
        self.sample_sizes: ClassSizes = {}
        for name, sizes in self.reference_sizes.items():
            factors = 1 + SIDE_VARIATION * self.random.uniform(-1, 1, (draw_count * len(sizes), 3))
            self.sample_sizes[name] = np.tile(sizes, (draw_count, 1)) * factors
            self.samples[name] = self._generate_grids(name, self.sample_sizes[name])
        self.predict_labels = None
        if len(self.training) > 1 and self.reference.keys() <= self.training.keys():
            self.predict_labels = _train_grid_classifier(self.training, device)

    def _group_by_class(
        self, shapes: Solids, max_count: int | None = None
    ) -> tuple[ClassGrids, ClassSizes, ClassTags]:
        set_names = list_class_names(shapes)
        # If the model and the set each have one class, its names need not match.
        is_single_class = len(self.model.categories) == 1 and len(set(set_names)) == 1
        names = np.array(
            [self.model.resolve_category(None if is_single_class else name) for name in set_names]
        )
        grids = {}
        sizes = {}
        tags = {}
        for name in np.unique(names).tolist():
            indices = np.flatnonzero(names == name)[:max_count]
            sizes[name] = shapes.sizes[indices]
            grids[name] = resample_to_original_proportions(shapes.solids[indices], sizes[name])
            tags[name] = [self.tags.get(shape_name, {}) for shape_name in shapes.names[indices]]
        return grids, sizes, tags

    def _generate_grids(self, name: str, sizes: FloatArray, first_seed: int = 0) -> BoolArray:
        model = self.model
        conditions = np.array(
            [
                model.build_conditioning_vector(model.latent(seed, category=name), name, size)
                for seed, size in enumerate(sizes, first_seed)
            ]
        )
        logits = self.runner.run_batch(conditions)
        densities = np.array(list(map(model.convert_logits_to_density, logits, conditions)))
        return densities > model.threshold

    def _score_grids(self, class_grids: ClassGrids, class_sizes: ClassSizes) -> Scores:
        box_ious: list[float] = []
        is_connected: list[bool] = []
        for name, grids in class_grids.items():
            box_ious += map(compute_box_iou, grids, class_sizes[name])
            is_connected += map(is_grid_connected, grids)
        scores = {
            "box IoU": float(np.mean(box_ious)),
            "one piece": 100 * float(np.mean(is_connected)),
        }
        if self.predict_labels:
            is_correct = [
                self.predict_labels(grids) == list(self.training).index(name)
                for name, grids in class_grids.items()
            ]
            scores["class seen"] = 100 * float(np.concatenate(is_correct).mean())
        if self.training.keys() >= class_grids.keys():
            scores["novelty"] = self._compute_novelty(class_grids)
        return scores

    def _compute_novelty(self, class_grids: ClassGrids) -> float:
        nearest_distances = []
        for name, grids in class_grids.items():
            probes = _sample_surface_clouds(grids[:NOVELTY_PROBE_COUNT])
            training = _sample_surface_clouds(self.training[name])
            distances = CloudDistances(probes, training, self.device)
            nearest_distances += [distances.find_nearest(row)[1][0] for row in range(len(probes))]
        return float(np.median(nearest_distances))

    def _score_draws(self, class_draws: dict[str, list[BoolArray]]) -> Scores:
        class_scores = []
        for name, draws in class_draws.items():
            reference = _sample_surface_clouds(self.reference[name])
            class_scores.append(
                [
                    compute_distribution_scores(
                        _sample_surface_clouds(draw), reference, self.device
                    )
                    for draw in tqdm(
                        draws, f"Scoring {name}", unit="draw", leave=False, disable=None
                    )
                ]
            )
        return summarise_draws(list(map(average_scores, zip(*class_scores, strict=True))))

    def _score_tags(self, class_grids: ClassGrids, class_tags: ClassTags) -> Scores:
        """Score the tags of `class_grids`, of which each class has at most as many as samples."""
        pairs = [
            (
                DescribedClouds(_sample_surface_clouds(reference), self.reference_tags[name]),
                DescribedClouds(
                    _sample_surface_clouds(class_grids[name][: len(self.samples[name])]),
                    class_tags[name],
                ),
            )
            for name, reference in self.reference.items()
            if name in class_grids and any(self.reference_tags[name])
        ]
        return score_attributes(pairs, self.device)

    def _compute_seed_overlap(self) -> float:
        """Return the median IoU between the samples of two seeds in the same box."""
        ious = []
        for name, reference in self.reference.items():
            first = self.samples[name][: len(reference)]
            sizes = self.sample_sizes[name][: len(reference)]
            second = self._generate_grids(name, sizes, first_seed=len(self.samples[name]))
            unions = (first | second).sum((1, 2, 3)).clip(1)
            ious += list((first & second).sum((1, 2, 3)) / unions)
        return float(np.median(ious))

    def score_model(self) -> Scores:
        scores = self._score_grids(self.samples, self.sample_sizes)
        scores["seed overlap"] = self._compute_seed_overlap()
        draws = {name: np.split(grids, self.draw_count) for name, grids in self.samples.items()}
        tags = {
            name: predict_shape_tags(
                self.model, self.model.sample_conditioning_vectors(range(len(grids)), name)
            )
            for name, grids in self.samples.items()
        }
        return scores | self._score_draws(draws) | self._score_tags(self.samples, tags)

    def score_real_shapes(self) -> Scores:
        """Score the reference shapes or, for MMD, COV and 1-NNA, training shapes."""
        draws = {
            name: [
                grids[self.random.permutation(len(grids))[: len(self.reference[name])]]
                for _ in range(self.draw_count)
            ]
            for name, grids in self.training.items()
            if name in self.reference and len(grids) >= len(self.reference[name])
        }
        scores = self._score_grids(self.reference, self.reference_sizes) | self._score_draws(draws)
        return scores | self._score_tags(self.training, self.training_tags)

    def render_nearest_sheet(self) -> ImageArray:
        """Render a row per class: a sample followed by its nearest training shapes."""
        column_count = SHEET_NEIGHBOUR_COUNT + 1
        grids = []
        for name, training in self.training.items():
            if name in self.samples and len(training) >= SHEET_NEIGHBOUR_COUNT:
                probe = _sample_surface_clouds(self.samples[name][:1])
                distances = CloudDistances(probe, _sample_surface_clouds(training))
                indices, _ = distances.find_nearest(0, count=SHEET_NEIGHBOUR_COUNT)
                grids += [self.samples[name][0], *training[indices]]
        grids = grids or list(next(iter(self.samples.values()))[:column_count])
        tiles = list(map(rasteriser.render_grid, grids))
        return rasteriser.build_contact_sheet(tiles, column_count)
