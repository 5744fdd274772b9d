"""Timing calls, and printing the results beside the machine's throughput."""

import itertools
import resource
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

_unique_seeds = itertools.count(5000)


class Duration(NamedTuple):
    """The elapsed time of a call, and the CPU time of this process and its children."""

    elapsed_ms: float
    cpu_ms: float


def _read_clocks() -> Duration:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = time.process_time() + children.ru_utime + children.ru_stime
    return Duration(1000 * time.perf_counter(), 1000 * cpu_seconds)


def time_call(function: Callable[[int], Any]) -> Duration:
    """Return the duration of `function`. Each call gets a new seed, to defeat caches."""
    seed = next(_unique_seeds)
    start = _read_clocks()
    function(seed)
    end = _read_clocks()
    return Duration(end.elapsed_ms - start.elapsed_ms, end.cpu_ms - start.cpu_ms)


def measure_milliseconds(
    function: Callable[[int], Any], repeat_count: int = 21, warm_up: bool = True
) -> float:
    """Return the median elapsed time of `function`, which gets a new seed in each call."""
    durations = [time_call(function).elapsed_ms for _ in range(repeat_count + warm_up)]
    return statistics.median(durations[warm_up:])


def print_result(name: str, value: float, unit: str = "ms", baseline: float | None = None) -> None:
    """Print a table row with `value` and its ratio to `baseline`, if that is given."""
    ratio = f"{value / baseline:8.1f}x" if baseline else ""
    print(f"| {name:58}{value:9.1f} {unit:8}{ratio}", flush=True)


def print_machine_throughput() -> None:
    # Imported here so that the sidebar benchmark measures the cost of loading scipy.
    import numpy as np

    from spgan_addon.core.common.blas import matmul_transposed

    left = np.ones((16384, 256), np.float32)
    right = np.ones((256, 256), np.float32)
    megaflops = 2 * left.size * len(right) / 1e6
    scipy_time = measure_milliseconds(lambda _: matmul_transposed(left, right))
    print_result("A large float32 product, through scipy", megaflops / scipy_time, "GFLOP/s")
    numpy_time = measure_milliseconds(lambda _: left @ right, 1)
    print_result("The same through this numpy", megaflops / numpy_time, "GFLOP/s")
