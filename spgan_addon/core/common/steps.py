"""Running a generator of steps, which yields its completed fraction, outside of an operator."""

from collections.abc import Callable, Generator
from typing import TypeVar

Result = TypeVar("Result")


def run_to_completion(
    steps: Generator[float, None, Result], report_progress: Callable[[float], object] = float
) -> Result:
    """Return the result of `steps`, and pass each fraction to `report_progress`."""
    try:
        while True:
            report_progress(next(steps))
    except StopIteration as stop:
        return stop.value


def scale_progress(
    steps: Generator[float, None, Result], start: float, end: float
) -> Generator[float, None, Result]:
    """Run `steps` with their fractions mapped to [`start`, `end`], and return their result."""
    try:
        while True:
            yield start + (end - start) * next(steps)
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()
