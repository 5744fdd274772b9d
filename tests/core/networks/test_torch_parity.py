"""The numpy engine against PyTorch. The other tests of core run without PyTorch."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from support import reference_networks

from spgan_addon.core.formats.point_model_file import PointModelFile
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.networks import voxel_generator
from spgan_addon.core.networks.numpy_backend import NumpyBackend
from spgan_addon.core.networks.point_generator import PointGenerator
from spgan_addon.core.networks.prior import Prior
from spgan_addon.core.networks.voxel_generator import VoxelArchitecture
from spgan_addon.core.runtime.worker_client import WorkerClient
from trainer.cli import main
from trainer.networks.torch_operations import TorchBackend
from trainer.networks.upstream import convert_upstream_generator
from trainer.training.options import Options


def randomise_parameters(module):
    """PyTorch's initial weights shrink a shape to a point, and its batch norms are identities."""
    for parameter in module.parameters():
        if parameter.ndim > 1 and parameter.requires_grad:
            torch.nn.init.kaiming_normal_(parameter, nonlinearity="linear")
    for norm in module.modules():
        if isinstance(norm, torch.nn.modules.batchnorm._BatchNorm):
            norm.running_mean.normal_(0, 0.1)
            norm.running_var.uniform_(0.5, 2)
            norm.weight.data.uniform_(0.5, 1.5)
            norm.bias.data.normal_(0, 0.1)
    return module.eval().requires_grad_(False)


def assert_points_agree(actual, expected, architecture):
    """Compare (..., points, 3) arrays, relative to the shape's extent.

    In graph blocks a near tie between neighbours can resolve differently in float32. That moves
    a few points by percents, and the rest slightly, through instance norm.
    """
    extent = np.ptp(expected, axis=-2).max()
    assert extent > 0.01
    errors = np.abs(actual - expected).max(-1) / extent
    if architecture.block == "mlp":
        assert errors.max() < 1e-4
    else:
        assert np.percentile(errors, 98) < 5e-3


@pytest.fixture
def sphere():
    """Random, since a regular one has ties between neighbours."""
    torch.manual_seed(0)
    return torch.nn.functional.normalize(torch.randn(300, 3), dim=1)


@pytest.mark.parametrize("latent_count", [1, 300])
def test_numpy_agrees_with_reference_implementation(sphere, latent_count):
    reference = randomise_parameters(reference_networks.Generator())
    latents = torch.randn(latent_count, 128)
    architecture, weights = convert_upstream_generator(reference.state_dict(), np.eye(3))
    model = PointModel(
        "paper",
        PointModelFile(architecture, sphere.numpy(), Prior.create_normal(128), weights=weights),
    )
    expected = reference(sphere, latents.expand(1, 300, 128))[0].numpy()
    assert architecture == Options("paper").build_architecture()
    assert_points_agree(model.generate(latents=latents.squeeze(0).numpy()), expected, architecture)


@pytest.mark.parametrize(
    "options",
    [
        Options(),
        Options(block="attention"),
        Options("paper"),
        Options("paper", block="edgeconv"),
        Options("paper", adain=False),
    ],
)
def test_numpy_and_torch_agree(sphere, options):
    architecture = options.build_architecture()
    backend = randomise_parameters(TorchBackend(architecture.build_layer_table()))
    latents = 0.2 * torch.randn(2, 1, architecture.latent_size)  # The paper's standard deviation.
    for name in backend.layers:
        if name.endswith(".merge"):  # Undo the softmax's 1/k, as AdaIN otherwise does.
            backend.get_linear(name).weight.mul_(architecture.neighbours)

    def generate_points(operations, convert_tensor):
        generator = PointGenerator(architecture, operations)
        return np.array(
            generator.compute_points(
                generator.embed_sphere(convert_tensor(sphere[None])),
                generator.embed_latents(convert_tensor(latents)),
            ).tolist()
        )

    actual = generate_points(NumpyBackend(backend.export_weights()), torch.Tensor.numpy)
    assert_points_agree(actual, generate_points(backend, torch.clone), architecture)


@pytest.mark.parametrize(
    "architecture",
    [VoxelArchitecture(), VoxelArchitecture(box=False), VoxelArchitecture("planes", 8, 2)],
)
def test_voxel_generators_agree_on_numpy_and_torch(architecture):
    torch.manual_seed(0)
    backend = randomise_parameters(TorchBackend(architecture.build_layer_table()))
    latents = torch.randn(2, architecture.latent_size + architecture.classes).numpy()
    inputs = (
        latents,
        *voxel_generator.build_box_inputs(architecture, np.array([[32, 9, 20], [5, 32, 32]])),
    )
    expected = voxel_generator.compute_logits(
        architecture, backend, *map(torch.from_numpy, inputs)
    ).numpy()
    actual = voxel_generator.compute_logits(
        architecture, NumpyBackend(backend.export_weights()), *inputs
    )
    assert actual.shape == (2, 32, 32, 32)
    assert np.abs(actual - expected).max() < 1e-3 * expected.std()


@pytest.mark.parametrize("model_name", ["chair", "furniture-voxels"])
def test_worker_agrees_with_numpy(model_name, tmp_path, monkeypatch):
    output_counts = []
    run_in_worker = WorkerClient.run_operation

    def count_outputs(*arguments):
        reply = run_in_worker(*arguments)
        output_counts.append(len(reply["outputs"]))
        return reply

    monkeypatch.setattr(WorkerClient, "run_operation", count_outputs)
    for device in "cpu", "torch-cpu":
        options = f"--model {model_name} --seeds 0-9 --format npy --device {device}"
        assert main(["generate", f"--out={tmp_path / device}", *options.split()]) == 0
    # A fallback to numpy would compare numpy with itself.
    assert output_counts == [10]
    paths = list((tmp_path / "cpu").glob("*.npy"))
    assert len(paths) == 10
    for path in paths:
        actual = np.load(tmp_path / "torch-cpu" / path.name)
        assert np.isclose(actual, np.load(path), atol=1e-4).mean() > 0.9999
