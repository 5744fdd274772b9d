"""Running generators in another Python, which has PyTorch and so may use a GPU."""

import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..common.container import NamedArrays
from ..common.errors import SpganError
from ..formats.point_model_file import PointModelFile
from ..formats.voxel_model_file import VoxelModelFile
from . import worker_protocol
from .trainer_command import extract_last_log_line, start_trainer, wait_or_kill
from .worker_protocol import WorkerMessage

REQUEST_TIMEOUT_SECONDS = 120
EXIT_TIMEOUT_SECONDS = 5


class WorkerClient:
    """A `spgan worker` subprocess, which serves all models. A failed request closes it.

    Attributes:
        description: The name of the device that the worker selected.
        operations: The operations of `worker_protocol` that the worker's release supports.
    """

    def __init__(self, python_executable: str, device_name: str) -> None:
        """Start the worker and wait for its handshake, or raise SpganError.

        Args:
            python_executable: An interpreter that has the trainer.
            device_name: "cpu", "cuda", "mps", "gpu" for either of those two, or "auto" for any.
        """
        self._label = f"the PyTorch worker ({python_executable}, device {device_name})"
        self._sent_model_keys: set[str] = set()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = ["worker", "--device", device_name]
        try:
            self.process = start_trainer(python_executable, arguments, self._log, use_pipes=True)
        except SpganError:
            self._log.close()
            raise
        handshake = self._send_request({}, {}).fields
        self.description = str(handshake["device"])
        self.operations = set(handshake.get("operations", [worker_protocol.BATCH_OPERATION]))

    def run_operation(
        self, operation: str, file: PointModelFile | VoxelModelFile, arrays: NamedArrays
    ) -> NamedArrays:
        """Run one of `operations` on the generator of `file`, and return the reply's arrays."""
        # The hash does not cover the architecture.
        model_key = f"{file.hash} {file.architecture}"
        if model_key not in self._sent_model_keys:
            arrays = arrays | {"model": np.frombuffer(file.to_bytes(), np.uint8)}
            self._sent_model_keys.add(model_key)
        return self._send_request({"model": model_key, "operation": operation}, arrays).arrays

    def _send_request(self, fields: Mapping[str, Any], arrays: NamedArrays) -> WorkerMessage:
        assert self.process.stdin and self.process.stdout
        timed_out = threading.Event()

        def handle_timeout() -> None:
            timed_out.set()
            self.process.kill()

        watchdog = threading.Timer(REQUEST_TIMEOUT_SECONDS, handle_timeout)
        watchdog.start()
        try:
            worker_protocol.write_message(self.process.stdin, fields, arrays)
            return worker_protocol.read_message(self.process.stdout)
        except (OSError, EOFError):
            if timed_out.is_set():
                failure = f"did not respond within {REQUEST_TIMEOUT_SECONDS} s"
            else:
                failure = self._describe_exit()
        except SpganError as error:
            failure = f"sent an invalid reply: {error}"
        finally:
            watchdog.cancel()
        self.close()
        raise SpganError(f"{self._label} {failure}")

    def _describe_exit(self) -> str:
        """Describe the failure of a worker whose output has ended or is not a message."""
        if not wait_or_kill(self.process, EXIT_TIMEOUT_SECONDS):
            return "wrote output that is not a reply"
        self._log.seek(0)
        cause = extract_last_log_line(self._log.read())
        suffix = f": {cause}" if cause else " and no error output"
        return f"exited with code {self.process.returncode}{suffix}"

    def close(self) -> None:
        """Kill the worker and release its pipes and log."""
        assert self.process.stdin and self.process.stdout
        self.process.kill()
        self.process.wait()
        # Closing flushes the rest of an interrupted request, which has no reader.
        with suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
        self._log.close()
