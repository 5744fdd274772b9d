import sys
from dataclasses import replace

import numpy as np
import pytest

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.runtime import trainer_command, worker_client
from spgan_addon.core.runtime.device import InferenceDevice, WorkerSettings

# Replies to the handshake without listing operations, as release 0.1.0 does, and then exits.
HANDSHAKE_SCRIPT = """
import sys
from spgan_addon.core.runtime.worker_protocol import read_message, write_message
read_message(sys.stdin.buffer)
write_message(sys.stdout.buffer, {"device": "stub", "version": %d}, {})
read_message(sys.stdin.buffer)
sys.exit("out of memory")
"""


@pytest.fixture
def set_worker_script(monkeypatch):
    def set_script(script):
        monkeypatch.setattr(trainer_command, "INTERPRETER_ARGUMENTS", ["-c", script])

    return set_script


@pytest.fixture
def fallback_messages():
    return []


@pytest.fixture
def device(fallback_messages):
    device = InferenceDevice(fallback_messages.append)
    device.select_worker(WorkerSettings(sys.executable, "cpu"))
    yield device
    device.select_worker(None)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("import sys; sys.exit('spgan: error: no GPU')", "exited with code 1: no GPU$"),
        ("import os; os._exit(7)", "exited with code 7 and no error output"),
        (HANDSHAKE_SCRIPT % 2, "format 2, and this release reads up to 1; upgrade"),
    ],
    ids=["error", "crash", "newer format"],
)
def test_a_failed_handshake_names_its_cause(script, message, set_worker_script):
    set_worker_script(script)
    with pytest.raises(SpganError, match=message):
        worker_client.WorkerClient(sys.executable, "cpu")


def test_a_timeout_is_not_reported_as_a_crash(set_worker_script, monkeypatch):
    set_worker_script("import time; time.sleep(60)")
    monkeypatch.setattr(worker_client, "REQUEST_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(SpganError, match=r"device cpu\) did not respond within 0.1 s"):
        worker_client.WorkerClient(sys.executable, "cpu")


def test_numpy_replaces_missing_operations_and_a_failed_worker(
    set_worker_script, device, fallback_messages
):
    set_worker_script(HANDSHAKE_SCRIPT % 1)
    reference = load_model("chair")
    model = load_model("chair", device=device)
    arguments = model.latent(1), model.sphere[:9]
    expected = reference.generate_at_sphere_points(*arguments)
    assert np.array_equal(model.generate_at_sphere_points(*arguments), expected)
    assert device.worker.description == "stub" and not fallback_messages
    for seed in range(2):
        assert np.array_equal(model.generate(seed), reference.generate(seed))
    assert len(fallback_messages) == 1 and "out of memory" in fallback_messages[0]
    assert device.worker is None


def test_a_small_request_starts_no_worker(device, fallback_messages):
    device.select_worker(WorkerSettings(sys.executable, "cpu", min_shape_count=2))
    load_model("chair", device=device).generate(0)
    assert device.worker is None and not fallback_messages


def test_the_worker_evaluates_any_sphere_points_and_subsets(device, fallback_messages):
    pytest.importorskip("torch")
    reference = load_model("chair")
    runner = replace(load_model("chair", device=device).runner, fallback=None)
    latent = reference.latent(4)
    sphere_points = reference.generated_sphere[::5]
    statistics = runner.compute_statistics(latent)
    expected_statistics = reference.runner.compute_statistics(latent)
    assert statistics.keys() == expected_statistics.keys()
    actual = runner.run_at_points(latent, sphere_points, statistics)
    expected = reference.runner.run_at_points(latent, sphere_points, expected_statistics)
    assert np.abs(actual - expected).max() < 1e-3 and not fallback_messages

    arguments = reference.latent(5) + np.zeros((3, 1), np.float32), np.arange(0, 1024, 7)
    errors = runner.run_on_subset(*arguments) - reference.runner.run_on_subset(*arguments)
    assert np.abs(errors).max() < 1e-3 and not fallback_messages
