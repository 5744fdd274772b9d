"""The scores of a point model, and those of real shapes for comparison."""

from functools import cached_property

import numpy as np
import torch
from tqdm import tqdm

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.geometry import rasteriser
from spgan_addon.core.geometry.point_cloud import normalise_to_unit_ball
from spgan_addon.core.geometry.rasteriser import ImageArray
from spgan_addon.core.geometry.sphere import append_mirror_image
from spgan_addon.core.models.point_model import PointModel

from ..data.sampling import POINT_COUNT, sample_even_cloud
from ..data.shape_set import Clouds, ShapeSet
from ..data.subsampling import subsample_clouds
from ..inference import TorchRunner
from ..metrics.chamfer import CloudDistances
from ..metrics.connectivity import compute_connected_percentage
from ..metrics.distribution import (
    Scores,
    compute_distribution_scores,
    compute_frechet_distance,
    compute_novelty,
    summarise_draws,
)
from .attributes import DescribedClouds, predict_shape_tags, score_attributes
from .classifier import CLASSIFIER_POINT_COUNT, PointClassifier

MAX_REFERENCE_COUNT = 1000
NOVELTY_PROBE_COUNT = 200
SHEET_ROW_COUNT = 6
SHEET_NEIGHBOUR_COUNT = 5


class PointEvaluation:
    """Compares samples of `model` with real clouds.

    Args:
        reference: The held-out clouds.
        training: The training clouds, for novelty and the scores of real shapes.
        source_set: The set of `reference`, for tags and sizes.
        classifier: For FPD.
        draw_count: The number of independent sets of samples.
    """

    def __init__(
        self,
        model: PointModel,
        reference: Clouds,
        training: Clouds | None,
        source_set: ShapeSet,
        classifier: PointClassifier | None,
        device: torch.device,
        draw_count: int,
    ) -> None:
        self.source_set = source_set
        self.draw_count = draw_count
        self.model = model
        self.device = device
        # Chamfer distances depend on density, so real clouds are subsampled to the model's size.
        self.point_count = min(len(model.sphere), POINT_COUNT)
        self.classifier = classifier if self.point_count >= CLASSIFIER_POINT_COUNT else None
        if self.classifier:
            self.classifier.backend.to(device)
        self.random = np.random.RandomState(0)
        if len(reference.names) > MAX_REFERENCE_COUNT:
            rows = self.random.permutation(len(reference.names))[:MAX_REFERENCE_COUNT]
            reference = Clouds._make(column[rows] for column in reference)
        self.described_reference = self._describe_real_clouds(reference)
        self.reference = self.described_reference.clouds
        self.described_training = self._describe_real_clouds(training) if training else None
        self.training = self.described_training.clouds if self.described_training else None
        self.described_samples = self._generate_samples(draw_count * len(self.reference))
        self.samples = self.described_samples.clouds
        self.sample_probes = self.samples[:NOVELTY_PROBE_COUNT]
        self.reference_probes = self.reference[:NOVELTY_PROBE_COUNT]

    def _describe_real_clouds(self, shapes: Clouds) -> DescribedClouds:
        return DescribedClouds(
            normalise_to_unit_ball(subsample_clouds(shapes.points, self.point_count)),
            [self.source_set.tags.get(name, {}) for name in shapes.names],
            shapes.radii if self.source_set.has_real_sizes else None,
        )

    def _select_random_clouds(self, clouds: FloatArray, count: int) -> FloatArray:
        return clouds[self.random.permutation(len(clouds))[:count]]

    def _generate_samples(self, count: int) -> DescribedClouds:
        """Return the shapes of the first `count` seeds, with their predicted tags and radii."""
        latents = self.model.sample_latents(range(count))
        clouds = TorchRunner(self.model, self.device).run_batch(latents[:, None])
        if not np.isfinite(clouds).all():
            raise SpganError(f"model '{self.model.name}' overflowed; its weights are too large")
        if self.model.file.architecture.mirror:
            clouds = append_mirror_image(clouds)
        radii = np.linalg.norm(clouds - clouds.mean(1, keepdims=True), axis=2).max(1)
        if clouds.shape[1] > POINT_COUNT:
            clouds = np.array([sample_even_cloud(cloud)[0] for cloud in clouds])
        return DescribedClouds(
            normalise_to_unit_ball(clouds),
            predict_shape_tags(self.model, latents),
            radii * self.model.predict_scales(latents),
        )

    @cached_property
    def _training_distances(self) -> CloudDistances:
        """From the sample probes, followed by the reference probes, to the training clouds."""
        probes = np.concatenate([self.sample_probes, self.reference_probes])
        return CloudDistances(probes, self.training, self.device)

    def _score_draws(self, draws: list[FloatArray]) -> Scores:
        all_scores = [
            compute_distribution_scores(draw, self.reference, self.device)
            for draw in tqdm(draws, "Scoring", unit="draw", leave=False, disable=None)
        ]
        if self.classifier:
            real_features = self.classifier.compute_features(self.reference)
            for scores, draw in zip(all_scores, draws, strict=True):
                features = self.classifier.compute_features(draw)
                scores["FPD"] = compute_frechet_distance(features, real_features)
        return summarise_draws(all_scores)

    def score_model(self) -> Scores:
        scores = self._score_draws(np.split(self.samples, self.draw_count))
        if self.training is not None:
            rows = range(len(self.sample_probes))
            scores["novelty"] = compute_novelty(self._training_distances, rows)
        scores["whole"] = compute_connected_percentage(self.samples, self.device)
        pair = (self.described_reference, self.described_samples)
        return scores | score_attributes([pair], self.device)

    def score_real_shapes(self) -> Scores:
        """Score training shapes in place of samples or, for novelty, the reference shapes."""
        scores = {}
        count = len(self.reference)
        if self.training is not None:
            if len(self.training) >= count:
                scores = self._score_draws(
                    [
                        self._select_random_clouds(self.training, count)
                        for _ in range(self.draw_count)
                    ]
                )
            first_row = len(self.sample_probes)
            rows = range(first_row, first_row + len(self.reference_probes))
            scores["novelty"] = compute_novelty(self._training_distances, rows)
        if training := self.described_training:
            candidates = training._replace(clouds=training.clouds[: len(self.samples)])
            scores |= score_attributes([(self.described_reference, candidates)], self.device)
        return scores | {"whole": compute_connected_percentage(self.reference, self.device)}

    def render_nearest_sheet(self) -> ImageArray:
        """Render rows of a sample followed by its nearest training shapes."""
        assert self.training is not None
        neighbour_count = min(SHEET_NEIGHBOUR_COUNT, len(self.training))
        colours = self.model.colours if len(self.model.colours) == self.point_count else None
        tiles = []
        for row, sample in enumerate(self.samples[:SHEET_ROW_COUNT]):
            indices, _ = self._training_distances.find_nearest(row, count=neighbour_count)
            tiles.append(rasteriser.render_points(sample, colours))
            tiles += map(rasteriser.render_points, self.training[indices])
        return rasteriser.build_contact_sheet(tiles, neighbour_count + 1)
