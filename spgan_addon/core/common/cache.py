"""A cache for functions of arrays."""

import inspect
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def _make_key(value: Any) -> Hashable:
    return (value.shape, value.dtype, value.tobytes()) if isinstance(value, np.ndarray) else value


class _HashableCall:
    """The arguments of one call, with arrays compared by content."""

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.arguments = arguments
        self.keywords = keywords
        self.key = (tuple(keywords), *map(_make_key, (*arguments, *keywords.values())))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _HashableCall) and self.key == other.key


def memoise_by_content(max_size: int) -> Callable[[Function], Function]:
    """Like `lru_cache`, but array arguments are compared by content. Do not mutate the results."""

    def decorate_function(function: Function) -> Function:
        call_cached = lru_cache(max_size)(lambda call: function(*call.arguments, **call.keywords))

        @wraps(function)
        def look_up_result(*arguments: Any, **keywords: Any) -> Any:
            if keywords:  # f(x=1) shares the entry of f(1).
                bound = inspect.signature(function).bind(*arguments, **keywords)
                return call_cached(_HashableCall(bound.args, bound.kwargs))
            return call_cached(_HashableCall(arguments, keywords))

        return look_up_result  # type: ignore[return-value]

    return decorate_function
