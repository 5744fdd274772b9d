import errno
import ntpath
import os
import time

import pytest
from hypothesis import given, settings, strategies

from spgan_addon.core import SpganError
from spgan_addon.core.common import atomic_io


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chaise-é 1.ply", "chaise-é 1.ply"),
        ("console.ply", "console.ply"),
        ("com10", "com10"),
        ("NUL", "_NUL"),
        ("con .tar.gz", "_con .tar.gz"),
        ("Lpt².ply", "_Lpt².ply"),
        ('a/b\\c:d*"e"?\n', "a_b_c_d__e___"),
        ("..", "._"),
    ],
)
def test_portable_file_name(name, expected):
    assert atomic_io.make_portable_file_name(name) == expected


@settings(derandomize=True, deadline=None)
@given(strategies.lists(strategies.sampled_from([*'. :?"x1³', "aux", "COM", "conin$"]), min_size=1))
def test_portable_file_name_passes_standard_library_check(fragments):
    assert not ntpath.isreserved(atomic_io.make_portable_file_name("".join(fragments)))


def make_replace_fail(monkeypatch, failure_count, winerror):
    """Make `os.replace` fail as on Windows. Returns the list that records the sleeps."""
    delays = []
    replace = os.replace

    def fail_then_replace(source, destination):
        if len(delays) < failure_count:
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = winerror
            raise error
        replace(source, destination)

    monkeypatch.setattr(os, "replace", fail_then_replace)
    monkeypatch.setattr(time, "sleep", delays.append)
    return delays


@pytest.mark.parametrize("winerror", [5, 32])
def test_write_retries_while_windows_holds_the_file(winerror, tmp_path, monkeypatch):
    delays = make_replace_fail(monkeypatch, 3, winerror)
    atomic_io.write_file_atomically(tmp_path / "a.ply", b"new")
    assert (tmp_path / "a.ply").read_bytes() == b"new"
    assert len(delays) == 3


@pytest.mark.parametrize(("winerror", "retry_count"), [(32, 8), (None, 0)])
def test_failed_replace_keeps_the_old_file(winerror, retry_count, tmp_path, monkeypatch):
    path = tmp_path / "a.ply"
    path.write_bytes(b"old")
    delays = make_replace_fail(monkeypatch, 100, winerror)
    with pytest.raises(SpganError, match=r"a\.ply: cannot write it \(Access is denied"):
        atomic_io.write_file_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    assert len(delays) == retry_count
