"""The choice between numpy and the PyTorch worker. Importing this module loads no numpy."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..common.errors import SpganError

if TYPE_CHECKING:
    from ..common.container import NamedArrays
    from ..formats.point_model_file import PointModelFile
    from ..formats.voxel_model_file import VoxelModelFile
    from .worker_client import WorkerClient

# With the preference Auto, fewer shapes than this are faster on numpy.
AUTO_MIN_SHAPE_COUNT = 32

logger = logging.getLogger(__name__)


class WorkerSettings(NamedTuple):
    """How to start the worker, and when to use it.

    Attributes:
        python_executable: An interpreter that has the trainer.
        device_name: The worker's `--device`.
        min_shape_count: A request for fewer shapes runs on numpy.
    """

    python_executable: str
    device_name: str
    min_shape_count: int = 1


class InferenceDevice:
    """Decides where the models that were loaded with it run, and owns the worker process.

    It starts on numpy. Its owner calls `select_worker(None)` to stop the worker.

    Attributes:
        settings: The selected worker's settings, or None for numpy.
        worker: The worker, once it has started.
    """

    def __init__(self, report_fallback: Callable[[str], None] = logger.warning) -> None:
        """`report_fallback` receives the message when the worker fails and numpy replaces it."""
        self.settings: WorkerSettings | None = None
        self.worker: WorkerClient | None = None
        self._report_fallback = report_fallback

    def select_worker(self, settings: WorkerSettings | None) -> None:
        """Stop any running worker. The one of `settings` starts when it is first needed."""
        if self.worker is not None:
            self.worker.close()
        self.worker = None
        self.settings = settings

    def ensure_worker(self) -> "WorkerClient":
        """Return the selected worker, starting it if necessary, or raise SpganError."""
        from .worker_client import WorkerClient

        assert self.settings is not None
        if self.worker is None:
            self.worker = WorkerClient(self.settings.python_executable, self.settings.device_name)
        return self.worker

    def request_operation(
        self,
        operation: str,
        file: "PointModelFile | VoxelModelFile",
        arrays: "NamedArrays",
        shape_count: int = 1,
    ) -> "NamedArrays | None":
        """Return the result of `WorkerClient.run_operation`, or None if numpy must compute it.

        A failure of the worker is reported once, and selects numpy.
        """
        if self.settings is None or shape_count < self.settings.min_shape_count:
            return None
        try:
            worker = self.ensure_worker()
            if operation not in worker.operations:
                logger.debug("the worker has no operation '%s', so it runs on numpy", operation)
                return None
            return worker.run_operation(operation, file, arrays)
        except SpganError as error:
            self.select_worker(None)
            self._report_fallback(f"{error}. The CPU takes over.")
            return None
