"""The container of models and recipes: safetensors with a versioned JSON header."""

import io
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from .errors import SpganError

NamedArrays = dict[str, NDArray[Any]]
# Rewrites one version's fields and arrays in place, as the next version stores them. The arrays
# are empty when only the header was read.
Migration = Callable[[dict[str, Any], NamedArrays], None]
MAX_HEADER_BYTES = 16 << 20


@dataclass(frozen=True)
class StoredFormat:
    """A stored format. In its methods, `source` identifies the data in error messages.

    Attributes:
        name: Stored in the header, and used in error messages.
        version: The version that this release writes.
        migrations: For each older version, the step to the next one.
        has_checksum: Whether the header stores a checksum of the arrays.
    """

    name: str
    version: int
    migrations: Mapping[int, Migration] = field(default_factory=dict)
    has_checksum: bool = False

    def check_version(self, version: object, source: str) -> range:
        """Return the versions whose migrations a file of `version` needs, or raise SpganError."""
        if type(version) is not int or version < 1:
            raise SpganError(f"{source}: damaged {self.name}: invalid version {version!r}")
        if version > self.version:
            raise SpganError(
                f"{source}: has {self.name} format {version}, and this release reads "
                f"up to {self.version}; upgrade SP-GAN"
            )
        return range(version, self.version)

    def migrate_content(self, fields: dict[str, Any], arrays: NamedArrays, source: str) -> None:
        """Check `fields["version"]`, and bring `fields` and `arrays` to this version in place."""
        for version in self.check_version(fields.get("version"), source):
            with self.translate_decoding_errors(source):
                self.migrations[version](fields, arrays)
            fields["version"] = version + 1

    def pack_content(self, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
        """Serialise the JSON-compatible header `fields` and the `arrays` in this version."""
        contiguous_arrays = {
            name: np.require(array, requirements="C") for name, array in arrays.items()
        }
        header = {"format": self.name, "version": self.version, **fields}
        if self.has_checksum:
            header["checksum"] = compute_checksum(contiguous_arrays)
        return safetensors.numpy.save(contiguous_arrays, {"spgan": json.dumps(header)})

    def unpack_content(self, data: bytes, source: str) -> tuple[dict[str, Any], NamedArrays]:
        """Return the fields and arrays of a whole file, verified and in the current version."""
        fields = self._read_header(io.BytesIO(data), source)
        self.check_version(fields.get("version"), source)
        arrays = self.read_arrays(data, source)
        if "checksum" in fields and fields["checksum"] != compute_checksum(arrays):
            raise SpganError(
                f"{source}: damaged {self.name}: the arrays do not match their checksum; "
                "copy or download it again"
            )
        self.migrate_content(fields, arrays, source)
        return fields, arrays

    def read_fields(self, stream: IO[bytes], source: str) -> dict[str, Any]:
        """Return the JSON header alone, in the current version."""
        fields = self._read_header(stream, source)
        self.migrate_content(fields, {}, source)
        return fields

    def _read_header(self, stream: IO[bytes], source: str) -> dict[str, Any]:
        wrong_format_error = SpganError(f"{source}: not an SP-GAN {self.name} file")
        header_size = int.from_bytes(stream.read(8), "little")
        if not 0 < header_size <= MAX_HEADER_BYTES:
            raise wrong_format_error
        header = stream.read(header_size)
        if header.startswith(b"{") and len(header) < header_size:
            raise SpganError(f"{source}: the file is truncated; copy or download it again")
        try:
            fields: dict[str, Any] = json.loads(json.loads(header)["__metadata__"]["spgan"])
            if fields["format"] != self.name:
                raise wrong_format_error
        except (ValueError, KeyError, TypeError, RecursionError):
            raise wrong_format_error from None
        return fields

    def read_arrays(self, data: bytes, source: str) -> NamedArrays:
        """Return the arrays of a whole file, without migration. All values must be finite."""
        try:
            arrays = safetensors.numpy.load(data)
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise SpganError(f"{source}: the file is truncated or damaged ({error})") from None
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise SpganError(f"{source}: '{name}' holds values that are not finite")
        return arrays

    @contextmanager
    def translate_decoding_errors(self, source: str) -> Iterator[None]:
        """Convert the errors that missing or invalid entries raise in the block to SpganError."""
        try:
            yield
        except KeyError as error:
            raise SpganError(f"{source}: damaged {self.name}: {error} is missing") from error
        except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
            raise SpganError(f"{source}: damaged {self.name}: {error}") from error


def compute_checksum(arrays: NamedArrays) -> str:
    """Return the CRC-32 of the C-contiguous `arrays`' bytes in name order, as 8 hex digits."""
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return f"{checksum:08x}"


def check_array_shape(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    """Raise ValueError unless the array called `name` has the given `shape`."""
    if array.shape != shape:
        raise ValueError(f"'{name}' must have shape {shape}, got {array.shape}")
