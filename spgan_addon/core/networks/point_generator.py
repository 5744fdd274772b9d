"""The SP-GAN generator (the paper's Figures 4 and 5), written once for numpy and PyTorch.

Features have the shape (S, N, C): shapes, points, channels. An axis of length 1 is broadcast: the
sphere's features over the shapes, and a shape's latent over its points.
"""

from typing import NamedTuple

from .backend import INSTANCE_NORM_EPSILON, Backend, Tensor
from .point_architecture import GLOBAL_WIDTHS, PointArchitecture

LEAKY_SLOPE = 0.01
BLOCK_LEAKY_SLOPE = 0.2
REFINER_GAIN = 0.3

# A latent's contribution to each layer that it enters, by that layer's role.
LatentTerms = dict[str, Tensor]
# A shape's reductions over its own sphere points, each (S, 1, C): "pooled" and, with AdaIN,
# "<block>.mean" and "<block>.inverse_std". Without graph blocks, points interact only through
# these, so any other sphere point that is evaluated with them lies on the same shape.
ShapeStatistics = dict[str, Tensor]


class SphereFeatures(NamedTuple):
    """The features that do not depend on the latent, and are computed once per sphere.

    Attributes:
        encoding: The sphere points with their Fourier features.
        graph: The (1, N, K) indices of each point's neighbours, or None for MLP blocks.
        style_term: The sphere's contribution to the style, or None without AdaIN.
        block1: The first block's output, or None without AdaIN.
    """

    encoding: Tensor
    graph: Tensor
    style_term: Tensor
    block1: Tensor


class PointGenerator:
    """Maps sphere points and latents to positions, with the weights that `backend` holds."""

    def __init__(self, architecture: PointArchitecture, backend: Backend) -> None:
        self.architecture = architecture
        self.backend = backend

    def embed_sphere(
        self, sphere: Tensor, statistics: ShapeStatistics | None = None
    ) -> SphereFeatures:
        """Embed (1, N, 3) `sphere`, normalised with `statistics` or else over its own points."""
        return self._normalise_sphere_features(self._compute_sphere_features(sphere), statistics)

    def embed_latents(self, latents: Tensor) -> LatentTerms:
        """Embed (S, 1 or N, latent_size) `latents`."""
        architecture = self.architecture
        backend = self.backend
        mapped = self._apply_mlp("mapping", len(architecture.mapping), latents)
        if architecture.adain:
            terms = {"head": backend.apply_linear("head.code", mapped)}
        else:
            terms = {"input": mapped}
        if architecture.mapping:
            terms["tail"] = backend.apply_linear("tail.code", mapped)
        if architecture.refiner:
            terms["refiner"] = backend.apply_linear("refiner.code", mapped)
        return terms

    def compute_statistics(self, sphere: Tensor, terms: LatentTerms) -> ShapeStatistics:
        """Return the statistics of the shape of `terms` over the points of (1, N, 3) `sphere`."""
        features = self._compute_sphere_features(sphere)
        statistics = self._compute_moments("block1", features.block1)
        x, style = self._apply_blocks(self._normalise_sphere_features(features, statistics), terms)
        statistics |= self._compute_moments("block2", x)
        x = self._apply_second_adain(x, style, statistics)
        return statistics | {"pooled": self._pool_points(x)}

    def compute_points(
        self, sphere: SphereFeatures, terms: LatentTerms, statistics: ShapeStatistics | None = None
    ) -> Tensor:
        """Return the (S, N, 3) positions. The arguments are those of `compute_stage_outputs`."""
        return self.compute_stage_outputs(sphere, terms, statistics=statistics)[-1]

    def compute_stage_outputs(
        self,
        sphere: SphereFeatures,
        terms: LatentTerms,
        stride: int = 1,
        statistics: ShapeStatistics | None = None,
    ) -> list[Tensor]:
        """Return the (S, N / stride, 3) positions of the tail and, if it exists, of the refiner.

        Args:
            sphere: The result of `embed_sphere` for the same `statistics`.
            terms: The result of `embed_latents`.
            stride: The step between the output points. All points serve as neighbours.
            statistics: Replaces the reductions over the points of `sphere`.
        """
        x, style = self._apply_blocks(sphere, terms, stride)
        x = self._apply_second_adain(x, style, statistics)
        pooled = self._pool_points(x) if statistics is None else statistics["pooled"]
        return self._apply_tail(x, self._compute_global_term(pooled), terms, stride)

    def _compute_global_term(self, pooled: Tensor) -> Tensor:
        global_features = self._apply_mlp("global", len(GLOBAL_WIDTHS), pooled)
        return self.backend.apply_linear("tail.global", global_features)

    def _apply_tail(
        self, x: Tensor, global_term: Tensor, terms: LatentTerms, stride: int = 1
    ) -> list[Tensor]:
        """Map the second AdaIN's output `x` to the results of `compute_stage_outputs`."""
        architecture = self.architecture
        backend = self.backend
        if architecture.mapping:
            global_term = global_term + terms["tail"][:, ::stride]
        x = backend.apply_leaky_relu(self._add_linear("tail.local", x, global_term), LEAKY_SLOPE)
        x = self._apply_mlp("tail", len(architecture.tail) - 1, x)
        logits = backend.apply_linear_float32("out", x)
        coarse_points = backend.apply_tanh(logits)
        if not architecture.refiner:
            return [coarse_points]

        # The refiner receives each coarse position, so it can move outliers to the nearest part.
        encoding = backend.encode_fourier_features("refiner.fourier", coarse_points)
        x = self._add_linear("refiner.local", x, terms["refiner"][:, ::stride])
        x = backend.apply_leaky_relu(self._add_linear("refiner.place", encoding, x), LEAKY_SLOPE)
        x = self._apply_mlp("refiner", len(architecture.refiner) - 1, x)
        correction = REFINER_GAIN * backend.apply_linear_float32("refiner.out", x)
        return [coarse_points, backend.apply_tanh(logits + correction)]

    def _add_linear(self, name: str, x: Tensor, addend: Tensor) -> Tensor:
        """Return the output of the layer `name`, which has no bias, plus `addend`."""
        return self.backend.apply_linear(name, x) + addend

    def _compute_sphere_features(self, sphere: Tensor) -> SphereFeatures:
        """Return the features of `sphere` before normalisation."""
        architecture = self.architecture
        backend = self.backend
        encoding = (
            backend.encode_fourier_features("fourier", sphere)
            if architecture.frequencies
            else sphere
        )
        graph = None
        if architecture.block != "mlp":
            graph = backend.find_neighbours(sphere, sphere, architecture.neighbours)
        if not architecture.adain:
            return SphereFeatures(encoding, graph, None, None)
        block1 = self._apply_block("block1", encoding, encoding, graph)
        return SphereFeatures(
            encoding, graph, backend.apply_linear("head.sphere", encoding), block1
        )

    def _normalise_sphere_features(
        self, features: SphereFeatures, statistics: ShapeStatistics | None
    ) -> SphereFeatures:
        if not self.architecture.adain:
            return features
        block1 = self._normalise_features("block1", features.block1, statistics)
        return SphereFeatures(features.encoding, features.graph, features.style_term, block1)

    def _compute_moments(self, name: str, x: Tensor) -> ShapeStatistics:
        """Return the instance norm's statistics of the output `x` of the block `name`."""
        if not self.architecture.adain:
            return {}
        mean = self.backend.reduce_rows(x, "mean")[:, None]
        variance = self.backend.reduce_rows((x - mean) ** 2, "mean")[:, None]
        inverse_std = 1 / (variance + INSTANCE_NORM_EPSILON) ** 0.5
        return {f"{name}.mean": mean, f"{name}.inverse_std": inverse_std}

    def _normalise_features(
        self, name: str, x: Tensor, statistics: ShapeStatistics | None
    ) -> Tensor:
        if statistics is None:
            return self.backend.apply_instance_norm(x)
        normalised = x - statistics[f"{name}.mean"]
        normalised *= statistics[f"{name}.inverse_std"]
        return normalised

    def _pool_points(self, x: Tensor) -> Tensor:
        return self.backend.reduce_rows(x, self.architecture.pooling)[:, None]

    def _apply_blocks(
        self, sphere: SphereFeatures, terms: LatentTerms, stride: int = 1
    ) -> tuple[Tensor, Tensor]:
        """Return the second block's output, and the style of its points or None without AdaIN."""
        architecture = self.architecture
        backend = self.backend
        if architecture.adain:
            style = backend.apply_leaky_relu(sphere.style_term + terms["head"], LEAKY_SLOPE)
            style = backend.apply_leaky_relu(backend.apply_linear("head.out", style), LEAKY_SLOPE)
            x = self._modulate_features("adain1", sphere.block1, style)
            style = style[:, ::stride]
        else:
            style = None
            x = backend.concatenate_channels(sphere.encoding, terms["input"])
            x = self._apply_block("block1", x, x, sphere.graph)

        centres = x[:, ::stride]
        if architecture.block == "mlp":
            graph = None
        elif architecture.feature_neighbours:
            graph = backend.find_neighbours(centres, x, architecture.neighbours)
        else:
            graph = sphere.graph[:, ::stride]
        return self._apply_block("block2", centres, x, graph), style

    def _apply_second_adain(
        self, x: Tensor, style: Tensor, statistics: ShapeStatistics | None
    ) -> Tensor:
        if not self.architecture.adain:
            return x
        normalised = self._normalise_features("block2", x, statistics)
        return self._modulate_features("adain2", normalised, style)

    def _modulate_features(self, name: str, normalised: Tensor, style: Tensor) -> Tensor:
        """Equation 1: scale * normalised + shift, both linear in each point's style."""
        scale = self.backend.apply_linear(f"{name}.scale", style)
        return scale * normalised + self.backend.apply_linear(f"{name}.shift", style)

    def _apply_dense_layer(self, name: str, x: Tensor, slope: float = LEAKY_SLOPE) -> Tensor:
        backend = self.backend
        return backend.apply_leaky_relu(
            backend.apply_batch_norm(name, backend.apply_linear(name, x)), slope
        )

    def _apply_mlp(self, name: str, depth: int, x: Tensor, slope: float = LEAKY_SLOPE) -> Tensor:
        for index in range(depth):
            x = self._apply_dense_layer(f"{name}.{index}", x, slope)
        return x

    def _apply_block(self, name: str, centres: Tensor, x: Tensor, graph: Tensor) -> Tensor:
        """Return the features of `centres`, from their neighbours in `x` that `graph` indexes.

        A linear layer of (neighbour - centre) is the difference of its outputs for both points,
        so each layer runs once per point, before the gather, and not once per edge.
        """
        backend = self.backend
        if self.architecture.block == "mlp":
            return self._apply_mlp(name, 2, centres, BLOCK_LEAKY_SLOPE)

        def compute_edge_features(
            norm: str, neighbour_terms: Tensor, centre_terms: Tensor, indices: Tensor
        ) -> Tensor:
            summed = backend.gather_rows(neighbour_terms, indices) + centre_terms[:, :, None]
            return backend.apply_leaky_relu(
                backend.apply_batch_norm(f"{name}.{norm}", summed), LEAKY_SLOPE
            )

        neighbour_values = backend.apply_linear(f"{name}.offset", x)
        centre_values = backend.apply_linear(f"{name}.centre", centres)
        centre_values = centre_values - backend.apply_linear(f"{name}.offset", centres)

        def pool_edges(indices: Tensor, values: Tensor) -> Tensor:
            edges = compute_edge_features("edge", neighbour_values, values, indices)
            return backend.reduce_rows(edges, "max")

        if self.architecture.block == "edgeconv":
            pooled = backend.map_row_chunks(pool_edges, graph, centre_values)
            return backend.apply_leaky_relu(pooled, BLOCK_LEAKY_SLOPE)

        neighbour_keys = backend.apply_linear(f"{name}.key", x)
        centre_keys = -backend.apply_linear(f"{name}.key", centres, bias=False)

        def apply_attention(indices: Tensor, values: Tensor, keys: Tensor) -> Tensor:
            edge_keys = compute_edge_features("key", neighbour_keys, keys, indices)
            weights = backend.apply_softmax(self._apply_dense_layer(f"{name}.score", edge_keys))
            weighted = weights * compute_edge_features("edge", neighbour_values, values, indices)
            return backend.apply_linear(f"{name}.merge", weighted.reshape(*weighted.shape[:2], -1))

        merged = backend.map_row_chunks(apply_attention, graph, centre_values, centre_keys)
        return backend.apply_leaky_relu(merged, BLOCK_LEAKY_SLOPE)
