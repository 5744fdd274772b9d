"""The messages between the add-on and `spgan worker`: safetensors, each after its byte count.

The two are installed separately, so each may be of another release. Every request has one reply,
whose fields are "device" and "operations". An empty request is the handshake. Any other has the
fields "model", an opaque key, and "operation". The first for each key adds the model file as the
array "model". A message of release 0.1.0 names no operations, and means `BATCH_OPERATION`.
"""

from collections.abc import Mapping
from typing import IO, Any, NamedTuple

from ..common.container import NamedArrays, StoredFormat

MESSAGE_FORMAT = StoredFormat("worker message", 1)
LENGTH_PREFIX_BYTES = 8
MAX_MESSAGE_BYTES = 1 << 31

# The array "inputs" to the array "outputs".
BATCH_OPERATION = "batch"
# The array "latent" to the statistics.
STATISTICS_OPERATION = "statistics"
# The arrays "latent" and "sphere_points", and the prefixed statistics, to the array "outputs".
POINTS_OPERATION = "points"
# The arrays "latents" and "indices" to the array "outputs".
SUBSET_OPERATION = "subset"
OPERATIONS = (BATCH_OPERATION, STATISTICS_OPERATION, POINTS_OPERATION, SUBSET_OPERATION)
STATISTICS_PREFIX = "statistics."


class WorkerMessage(NamedTuple):
    """A request or a reply."""

    fields: dict[str, Any]
    arrays: NamedArrays


def write_message(stream: IO[bytes], fields: Mapping[str, Any], arrays: NamedArrays) -> None:
    """Write and flush one message."""
    data = MESSAGE_FORMAT.pack_content(fields, arrays)
    stream.write(len(data).to_bytes(LENGTH_PREFIX_BYTES, "little") + data)
    stream.flush()


def read_message(stream: IO[bytes]) -> WorkerMessage:
    """Read one message.

    Raises:
        EOFError: The stream ends before the message does, or holds something else.
        SpganError: The message is invalid, or of a newer format.
    """
    byte_count = int.from_bytes(stream.read(LENGTH_PREFIX_BYTES), "little")
    if not 0 < byte_count < MAX_MESSAGE_BYTES:
        raise EOFError
    data = stream.read(byte_count)
    if len(data) < byte_count:
        raise EOFError
    return WorkerMessage(*MESSAGE_FORMAT.unpack_content(data, "the message"))
