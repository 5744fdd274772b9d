from types import SimpleNamespace

import pytest
import torch

from trainer.networks.discriminators import Discriminator
from trainer.training.device import DeviceContext


@pytest.mark.parametrize("error_name", ["TritonMissing", "GPUTooOldForTriton"])
def test_training_continues_uncompiled_without_triton(error_name, monkeypatch, caplog):
    from torch._inductor import exc

    def raise_error(*_):
        properties = [SimpleNamespace(name="Old", major=6, minor=1)] * error_name.startswith("GPU")
        raise getattr(exc, error_name)(*properties, None)

    monkeypatch.setattr(torch, "compile", lambda *_, **__: raise_error)
    context = DeviceContext("cpu")
    context.compiles_kernels = True
    assert context.compile_function(torch.neg)(torch.ones(())) == -1
    assert error_name in caplog.text and not context.compiles_kernels


def test_a_compiled_function_has_the_eager_values_and_gradients():
    context = DeviceContext("cpu", compile_kernels=True)
    if not context.compiles_kernels:
        pytest.skip("needs a C++ compiler")
    torch.manual_seed(0)
    discriminator = Discriminator(False, (4, 8), (4,), batch_norm=False)
    clouds = torch.randn(2, 16, 3, requires_grad=True)

    def compute_score(clouds):
        return discriminator(clouds).shape_scores.sum()

    expected = compute_score(clouds)
    actual = context.compile_function(compute_score)(clouds)
    assert context.compiles_kernels and "Compiled" in actual.grad_fn.name()
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(score, clouds) for score in (actual, expected))
    )
