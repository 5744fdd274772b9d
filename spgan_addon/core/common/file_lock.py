"""An exclusive lock between processes, which the operating system releases if its holder dies."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import msvcrt

    def _acquire_lock(stream: IO[bytes]) -> None:
        while True:
            try:
                return msvcrt.locking(stream.fileno(), msvcrt.LK_LOCK, 1)
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # Raised after ten attempts.
                    raise

else:
    import fcntl

    def _acquire_lock(stream: IO[bytes]) -> None:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX)
        except OSError as error:
            # Some cluster file systems are mounted without locks; shards must still run there.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise


def _is_linked_at(stream: IO[bytes], path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(stream.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Wait for the lock that `path` names, and hold it in the block. The file is temporary."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with path.open("ab") as stream:
            _acquire_lock(stream)
            if not _is_linked_at(stream, path):
                continue  # The previous holder deleted this file.
            try:
                yield
            finally:
                if sys.platform == "win32":
                    # Windows deletes only a file that no process has open.
                    stream.close()
                with suppress(OSError):
                    path.unlink()
            return
