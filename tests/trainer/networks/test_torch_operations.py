import pytest
import torch

from spgan_addon.core.networks.layers import LinearLayer
from trainer.networks.torch_operations import TorchBackend


@pytest.mark.parametrize("norm", [None, "layer"])
def test_pooled_maxima_have_the_values_and_gradients_of_the_separate_layers(norm):
    torch.manual_seed(0)
    backend = TorchBackend({"layer": LinearLayer(5, 12, norm=norm)})
    # Negative gains of the batch norm select the minimum of the linear layer.
    for parameter in backend.norms.parameters():
        torch.nn.init.normal_(parameter)
    features = (torch.randn(3, 20, 5) + 2).requires_grad_()
    expected = backend.apply_batch_norm("layer", backend.apply_linear("layer", features)).amax(1)

    actual = backend.pool_linear_maxima("layer", features)

    torch.testing.assert_close(actual, expected)
    inputs = [features, *backend.parameters()]
    output_gradient = torch.randn_like(expected)
    gradients = [
        torch.autograd.grad(output, inputs, output_gradient, materialize_grads=True)
        for output in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
