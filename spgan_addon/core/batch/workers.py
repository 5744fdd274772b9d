"""Worker processes that write a job's files in parallel.

A worker is the same command with `WORKER_FLAG`. It reads one JSON task a line from stdin and
confirms it on stdout. It exits when stdin closes, so also after its parent is killed.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from ..common.errors import SpganError

Task = TypeVar("Task")

WORKER_FLAG = "--worker"
# Blender writes other lines to stdout too.
CONFIRMATION = "spgan task done"
# Each worker holds a model and a library.
MAX_DEFAULT_WORKER_COUNT = 8
THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def get_default_worker_count() -> int:
    """Return the number of CPUs that this process may use, up to `MAX_DEFAULT_WORKER_COUNT`."""
    cpu_count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cpu_count or 1, MAX_DEFAULT_WORKER_COUNT)


def serve_tasks(run_task: Callable[[Any], None]) -> None:
    """Run the tasks of the parent process. After an error, the parent repeats and reports it."""
    with suppress(SpganError, OSError, KeyboardInterrupt):
        for line in sys.stdin:
            run_task(json.loads(line))
            os.write(1, f"\n{CONFIRMATION}\n".encode())


def _send_task(process: subprocess.Popen[bytes], task: object) -> bool:
    """Return whether the worker `process` completed `task`."""
    assert process.stdin and process.stdout
    try:
        process.stdin.write(json.dumps(task).encode() + b"\n")
        process.stdin.flush()
        return any(line.strip() == CONFIRMATION.encode() for line in process.stdout)
    except OSError:
        return False


def run_in_workers(
    command: Sequence[str], worker_count: int, tasks: Iterator[Task]
) -> Generator[tuple[Task, bool], None, None]:
    """Yield each of `tasks`, and whether a worker completed it. Closing this kills the workers.

    A worker that fails gets no further task. Once all have failed, the rest are not completed.
    """
    results: SimpleQueue[tuple[Task, bool] | None] = SimpleQueue()
    task_lock = threading.Lock()

    def send_tasks(process: subprocess.Popen[bytes]) -> None:
        try:
            is_completed = True
            while is_completed:
                with task_lock:
                    task = next(tasks, None)
                if task is None:
                    return
                is_completed = _send_task(process, task)
                results.put((task, is_completed))
        finally:
            results.put(None)

    environment = os.environ | dict.fromkeys(THREAD_COUNT_VARIABLES, "1")
    workers = []
    try:
        with suppress(OSError):
            for _ in range(worker_count):
                process = subprocess.Popen(
                    [*command, WORKER_FLAG],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=environment,
                )
                thread = threading.Thread(target=send_tasks, args=(process,))
                thread.start()
                workers.append((process, thread))
        for _ in workers:
            yield from iter(results.get, None)
    except BaseException:
        for process, _ in workers:
            process.kill()
        raise
    finally:
        for process, thread in workers:
            thread.join()
            process.communicate()
    yield from ((task, False) for task in tasks)
