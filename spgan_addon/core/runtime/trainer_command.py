"""Starting one of the trainer's commands as a subprocess, and reading why it failed."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import IO

from ..common.errors import SpganError

# -P prevents importing a directory named `trainer` from the working directory.
INTERPRETER_ARGUMENTS = ("-P", "-m", "trainer")


def start_trainer(
    python_executable: str,
    arguments: Sequence[str],
    log: IO[bytes],
    *,
    use_pipes: bool = False,
    environment_variables: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    """Start `spgan` with `arguments`, or raise SpganError.

    Args:
        python_executable: An interpreter that has the trainer.
        arguments: The command and its flags.
        log: The file that receives stderr and, without `use_pipes`, stdout.
        use_pipes: Connect stdin and stdout to pipes.
        environment_variables: Added to this process's environment for the trainer.
    """
    try:
        return subprocess.Popen(
            [python_executable, *INTERPRETER_ARGUMENTS, *arguments],
            stdin=subprocess.PIPE if use_pipes else subprocess.DEVNULL,
            stdout=subprocess.PIPE if use_pipes else log,
            stderr=log,
            env={**os.environ, **(environment_variables or {})},
        )
    except OSError as error:
        raise SpganError(f"{python_executable}: cannot start it ({error.strerror})") from None


def extract_last_log_line(log_data: bytes) -> str:
    """Return the last line of a trainer's log without its error prefix, or "" if it is empty."""
    lines = log_data.decode("utf-8", errors="replace").strip().splitlines()
    return lines[-1].removeprefix("spgan: error: ") if lines else ""


def wait_or_kill(process: subprocess.Popen[bytes], timeout_seconds: float) -> bool:
    """Wait for `process`, and kill it after the timeout. Returns whether it exited by itself."""
    try:
        process.wait(timeout_seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return False
    return True
