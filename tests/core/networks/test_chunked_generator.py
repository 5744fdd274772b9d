import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from spgan_addon.core.networks.chunked_generator import ChunkedPointGenerator
from spgan_addon.core.networks.numpy_backend import NumpyBackend
from spgan_addon.core.networks.point_architecture import PointArchitecture
from spgan_addon.core.networks.point_generator import PointGenerator

# The two chunks have different sizes.
POINT_COUNT = 601


@pytest.mark.parametrize(("pooling", "latent_count"), [("mean", 1), ("max", POINT_COUNT)])
def test_points_are_independent_of_chunks_and_threads(pooling, latent_count):
    architecture = PointArchitecture(8, (16,), 4, "mlp", pooling=pooling, refiner=(16, 16))
    random = np.random.default_rng(0)
    weights = {}
    for name, layer in architecture.build_layer_table().items():
        shape = layer.output_width, layer.input_width
        weights[f"{name}.weight"] = random.normal(0, layer.input_width**-0.5, shape)
        if layer.bias:
            weights[f"{name}.bias"] = random.normal(0, 0.1, layer.output_width)
    # Sorted points give each chunk different statistics.
    sphere = np.sort(random.standard_normal((1, POINT_COUNT, 3), np.float32), 1)
    latents = random.standard_normal((2, latent_count, 8), np.float32)

    def generate_points(generator_class, thread_count):
        generator = generator_class(architecture, NumpyBackend(weights))
        with threadpool_limits(thread_count, "blas"):
            terms = generator.embed_latents(latents)
            return generator.compute_points(generator.embed_sphere(sphere), terms)

    points = generate_points(ChunkedPointGenerator, 1)
    assert np.allclose(points, generate_points(PointGenerator, 1), atol=1e-4)
    assert np.array_equal(points, generate_points(ChunkedPointGenerator, 3))
