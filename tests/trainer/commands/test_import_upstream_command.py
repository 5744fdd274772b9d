import numpy as np
import torch
from support import reference_networks
from support.training_helpers import run_spgan

from spgan_addon.core import load_model


class ExecutablePayload:
    def __reduce__(self):
        return print, ("code ran",)


def test_an_upstream_checkpoint_is_rotated_upright_and_never_runs_code(tmp_path, capsys):
    torch.manual_seed(0)
    generator = reference_networks.Generator(10).eval()
    latent = torch.randn(128)
    sphere = torch.nn.functional.normalize(torch.randn(256, 3), dim=1)
    np.savetxt(tmp_path / "s.xyz", 3 * sphere.numpy())
    command = [
        "import-upstream",
        tmp_path / "G.pth",
        "--sphere",
        tmp_path / "s.xyz",
        "--out",
        tmp_path / "a.safetensors",
    ]
    for content in {"G_model": ExecutablePayload()}, {"D_model": {}}:
        torch.save(content, tmp_path / "G.pth")
        assert run_spgan(*command) == 1
    assert "code ran" not in capsys.readouterr().out
    torch.save({"G_model": generator.state_dict()}, tmp_path / "G.pth")
    assert run_spgan(*command) == 0
    model = load_model(tmp_path / "a.safetensors")
    x, y, z = (
        generator(torch.tensor(model.sphere), latent.expand(1, 256, 128))[0].detach().numpy().T
    )
    assert np.abs(model.generate(latents=latent.numpy()) - np.stack([x, -z, y], 1)).max() < 1e-4
