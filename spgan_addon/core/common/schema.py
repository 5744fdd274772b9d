"""Explicit mappings between stored keys and Python attributes.

A stored key is part of a released format and never changes. An attribute may be renamed.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

Record = TypeVar("Record")


class Field(NamedTuple):
    """One stored value.

    Attributes:
        key: Its name in the file.
        attribute: Its name in Python.
        decode: Converts and validates a stored value. None keeps the value.
        omit_none: Do not write the key while the attribute is None. Set this on a field that is
            added after a release, so that files which do not use it still open in that release.
    """

    key: str
    attribute: str
    decode: Callable[[Any], Any] | None = None
    omit_none: bool = False


class Schema(Generic[Record]):
    """The stored form of `record_type`. It must list every parameter of that type's constructor."""

    def __init__(self, record_type: type[Record], *fields: Field) -> None:
        attributes = {field.attribute for field in fields}
        if mismatched := attributes ^ inspect.signature(record_type).parameters.keys():
            raise TypeError(f"{record_type.__name__} and its schema differ in {sorted(mismatched)}")
        self.record_type = record_type
        self.fields = {field.key: field for field in fields}

    def encode_record(self, record: Record, prefix: str = "") -> dict[str, Any]:
        """Return the values of `record` by stored key, with `prefix` before each key."""
        return {
            prefix + field.key: value
            for field in self.fields.values()
            if (value := getattr(record, field.attribute)) is not None or not field.omit_none
        }

    def decode_record(self, entry: Mapping[str, Any]) -> Record:
        """Build a record from values by stored key. An absent key takes the attribute's default.

        Raises:
            ValueError, TypeError: A key is unknown or missing, or a value is invalid.
        """
        arguments = {}
        for key, value in entry.items():
            field = self.fields.get(key)
            if field is None:
                raise ValueError(f"unknown key '{key}'")
            try:
                arguments[field.attribute] = field.decode(value) if field.decode else value
            except (ValueError, TypeError) as error:
                raise ValueError(f"'{key}': {error}") from None
        return self.record_type(**arguments)


def decode_finite_float(value: float) -> float:
    """Return `value`, or raise ValueError if it is NaN or infinite."""
    if not math.isfinite(value):
        raise ValueError(f"expected a finite number, got {value}")
    return value
