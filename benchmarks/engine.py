"""One shape on numpy, beside its matrix products alone, PyTorch and ONNX Runtime."""

import io
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import onnxruntime
import torch

from spgan_addon.core import load_model
from spgan_addon.core.common.blas import matmul_transposed
from spgan_addon.core.formats.point_model_file import PointModelFile
from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import load_point_model
from spgan_addon.core.networks import numpy_backend, voxel_generator
from spgan_addon.core.networks.point_generator import PointGenerator
from spgan_addon.core.networks.prior import Prior
from spgan_addon.core.networks.voxel_condition import build_network_inputs
from tests.support import reference_networks
from trainer.networks.torch_operations import TorchBackend
from trainer.networks.upstream import convert_upstream_generator
from trainer.training.options import Options

from .timing import measure_milliseconds, print_machine_throughput, print_result


def time_matrix_products(call: Callable[[], Any]) -> float:
    """Return the milliseconds that the matrix products of `call` take alone."""
    with patch.object(numpy_backend, "matmul_transposed", wraps=matmul_transposed) as spy:
        call()
    return measure_milliseconds(
        lambda _: [matmul_transposed(*recorded.args).size for recorded in spy.call_args_list]
    )


def create_torch_backend(file: Any) -> TorchBackend:
    backend = TorchBackend(file.architecture.build_layer_table())
    backend.load_weights(file.weights)
    return backend.requires_grad_(False)


class GeneratorModule(torch.nn.Module):
    def __init__(self, model: PointModel) -> None:
        super().__init__()
        self.backend = create_torch_backend(model.file)
        self.generator = PointGenerator(model.file.architecture, self.backend)
        self.features = self.generator.embed_sphere(torch.tensor(model.generated_sphere[None]))

    def forward(self, latent: torch.Tensor) -> Any:
        return self.generator.compute_points(self.features, self.generator.embed_latents(latent))


def time_point_models() -> None:
    model = load_point_model("chair")
    numpy_time = measure_milliseconds(model.generate, 101)
    print_result("chair", numpy_time, baseline=numpy_time)
    print_result(
        "Its matrix products alone",
        time_matrix_products(lambda: model.generate(0)),
        baseline=numpy_time,
    )
    network = GeneratorModule(model)
    latent = torch.tensor(model.latent(0))[None, None]
    stream = io.BytesIO()
    print_result(
        "The same weights on eager PyTorch",
        measure_milliseconds(lambda _: network(latent)),
        baseline=numpy_time,
    )
    torch.onnx.export(network, (latent,), stream, input_names=["latent"], dynamo=False)  # type: ignore[arg-type]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(stream.getvalue(), settings)
    print_result(
        "The same weights on ONNX Runtime",
        measure_milliseconds(lambda _: session.run(None, {"latent": latent.numpy()})),
        baseline=numpy_time,
    )
    print_result(
        "human, which is not mirrored",
        measure_milliseconds(load_model("human").generate),
        baseline=numpy_time,
    )
    for neighbour_count in 10, 20:
        reference = reference_networks.Generator(neighbour_count).eval()
        sphere = build_fibonacci_lattice(2048)
        inputs = torch.tensor(sphere), torch.randn(1, 1, 128).expand(1, 2048, 128)
        print_result(
            f"Direct PyTorch implementation, {neighbour_count} neighbours",
            measure_milliseconds(lambda _: reference(*inputs), 5),
            baseline=numpy_time,
        )
        architecture, weights = convert_upstream_generator(reference.state_dict(), np.eye(3))
        converted = PointModel(
            "", PointModelFile(architecture, sphere, Prior.create_normal(128), weights=weights)
        )
        print_result(
            "Those weights on this engine",
            measure_milliseconds(converted.generate, 9),
            baseline=numpy_time,
        )
    architecture = Options(block="attention", mirror=True).build_architecture()
    file = PointModelFile(
        architecture,
        model.sphere,
        model.file.prior,
        weights=TorchBackend(architecture.build_layer_table()).export_weights(),
    )
    print_result(
        "The fast preset with graph attention",
        measure_milliseconds(PointModel("", file).generate),
        baseline=numpy_time,
    )


def time_voxel_model() -> None:
    model: Any = load_model("furniture-voxels")
    numpy_time = measure_milliseconds(lambda seed: model.generate(seed, "sofa", (2, 1, 0.8)), 101)
    print_result("furniture-voxels", numpy_time, baseline=numpy_time)
    backend = create_torch_backend(model.file)
    architecture = model.file.architecture

    def generate_with_torch(seed: int) -> Any:
        condition = model.build_conditioning_vector(model.latent(seed, "sofa"), "sofa", (2, 1, 0.8))
        logits = voxel_generator.compute_logits(
            architecture,
            backend,
            *map(torch.tensor, build_network_inputs(architecture, condition[None])),
        )
        return voxel_generator.compute_density(architecture, backend, logits) > model.threshold

    print_result(
        "The same weights on eager PyTorch",
        measure_milliseconds(generate_with_torch, 101),
        baseline=numpy_time,
    )


if __name__ == "__main__":
    print_machine_throughput()
    with torch.no_grad():
        time_point_models()
        time_voxel_model()
