"""The engine's threads: BLAS is limited to one, and independent tasks use the others instead.

The engine's products take under a millisecond each. BLAS's thread pool costs more than it saves on
them, and busy-waits for a full time slice whenever another process occupies one of its cores.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
import scipy.linalg.blas  # noqa: F401  (The controller finds only libraries that are loaded.)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# A task holds the GIL for about a fifth of its time, so more threads would only wait for it.
MAX_THREAD_COUNT = 4


class _ThreadState(threading.local):
    """The settings of the current thread.

    Attributes:
        thread_count: The limit of `map_in_threads`, or 0 outside `limit_blas_threads`.
        is_concurrent: Whether other threads run tasks of the same `map_in_threads` call.
    """

    thread_count = 0
    is_concurrent = False


thread_state = _ThreadState()


@cache
def _find_blas_libraries() -> ThreadpoolController:
    """Return the controller of scipy's BLAS, and of numpy's where that is a separate library."""
    return ThreadpoolController().select(user_api="blas")


@cache
def _get_executor(_process_id: int) -> ThreadPoolExecutor:
    """Return the pool of a process. A forked process inherits none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREAD_COUNT - 1, "spgan")


@contextmanager
def _set_thread_state(thread_count: int, is_concurrent: bool = False) -> Iterator[None]:
    previous_state = thread_state.thread_count, thread_state.is_concurrent
    thread_state.thread_count = thread_count
    thread_state.is_concurrent = is_concurrent
    try:
        yield
    finally:
        thread_state.thread_count, thread_state.is_concurrent = previous_state


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run a block, or a decorated function, with one BLAS thread. The block must not yield.

    The outermost call costs about 25 microseconds, and a nested one about 1.
    """
    if thread_state.thread_count:
        yield
        return
    controller = _find_blas_libraries()
    thread_count = min((entry.num_threads or 1 for entry in controller.lib_controllers), default=1)
    with controller.limit(limits=1), _set_thread_state(min(thread_count, MAX_THREAD_COUNT)):
        yield


@limit_blas_threads()
def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return the results of `function` for `items`, in order. `function` must not use bpy.

    Nor may it run a model, unless the model's runner stays in this process (`Runner.uses_worker`).

    It uses as many threads as BLAS had, so `OMP_NUM_THREADS` and threadpoolctl limit it too. A
    call from within `function` uses one. It is faster only for tasks of over 0.2 ms that release
    the GIL, as numpy and `matmul_transposed` do for large arrays.
    """
    pending_items = deque(enumerate(items))
    thread_count = min(thread_state.thread_count, len(pending_items))
    if thread_count < 2:
        return [function(item) for _, item in pending_items]
    results: list[Any] = [None] * len(pending_items)
    error_settings = np.geterr()

    def pop_item() -> tuple[int, Item] | None:
        with suppress(IndexError):
            return pending_items.popleft()
        return None

    def run_pending_items() -> None:
        try:
            with _set_thread_state(1, is_concurrent=True), np.errstate(**error_settings):
                while entry := pop_item():
                    results[entry[0]] = function(entry[1])
        finally:
            pending_items.clear()

    futures = []
    # The executor rejects tasks once the interpreter exits, or if it cannot start a thread.
    with suppress(RuntimeError):
        for _ in range(thread_count - 1):
            futures.append(_get_executor(os.getpid()).submit(run_pending_items))
    try:
        run_pending_items()
    finally:
        # The caller does not wait for a thread that a busy CPU has not started.
        for future in futures:
            if not future.cancel():
                future.result()
    return results
