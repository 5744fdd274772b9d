"""Applying the device preference."""

from ...core.runtime.device import AUTO_MIN_SHAPE_COUNT, WorkerSettings
from ..base.state import get_ui_state


def select_device(python: str, device: str) -> None:
    """Route inference to the CPU or to the PyTorch worker, and stop any previous worker.

    Args:
        python: The trainer's interpreter. With "", inference stays on the CPU.
        device: An item of the preference `device`.
    """
    settings = None
    if device != "CPU" and python:
        device_name = "cpu" if device == "TORCH_CPU" else "gpu"
        min_shape_count = AUTO_MIN_SHAPE_COUNT if device == "AUTO" else 1
        settings = WorkerSettings(python, device_name, min_shape_count)
    get_ui_state().device.select_worker(settings)
