import pytest

from spgan_addon.core.runtime import trainer_environment
from spgan_addon.core.runtime.trainer_environment import format_download_size, select_torch_builds


@pytest.mark.parametrize("system", ["linux", "win32"])
def test_only_a_gpu_selects_the_large_build_first(system):
    cuda_build = select_torch_builds(True, system)[0]
    cpu_build = select_torch_builds(False, system)[0]
    assert "NVIDIA" in cuda_build.label and "NVIDIA" not in cpu_build.label
    assert cuda_build.download_gigabytes > 5 * cpu_build.download_gigabytes


def test_the_size_of_every_possible_download_is_stated():
    builds = select_torch_builds(False, "linux")
    assert len(builds) == 2
    assert all(
        f"{build.download_gigabytes:g} GB" in format_download_size(builds) for build in builds
    )


def test_new_requirements_need_another_setup(tmp_path, monkeypatch):
    requirements_path = tmp_path / "requirements.txt"
    monkeypatch.setattr(trainer_environment, "REQUIREMENTS_PATH", requirements_path)
    requirements_path.write_bytes(b"torch>=2")
    environment = trainer_environment.TrainerEnvironment(tmp_path)
    assert not environment.is_complete
    environment.marker_path.write_text(environment.marker_text, "utf-8")
    assert environment.is_complete and not environment.can_upgrade
    requirements_path.write_bytes(b"torch>=3")
    assert not environment.is_complete and environment.can_upgrade
