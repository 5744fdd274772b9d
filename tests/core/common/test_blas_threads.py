import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from spgan_addon.core.common import blas
from spgan_addon.core.common.blas_threads import limit_blas_threads, map_in_threads


def get_thread_counts():
    return {entry["num_threads"] for entry in threadpool_info() if entry["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def set_three_threads():
    with threadpool_limits(3, "blas"):
        if get_thread_counts() != {3}:
            pytest.skip("threadpoolctl does not control this platform's BLAS")
        yield


def test_nested_limits_restore_the_thread_count_after_an_error():
    with pytest.raises(ZeroDivisionError), limit_blas_threads():
        with limit_blas_threads():
            assert get_thread_counts() == {1}
        assert get_thread_counts() == {1}
        raise ZeroDivisionError
    assert get_thread_counts() == {3}


@pytest.mark.parametrize(("row_count", "expected"), [(1024, 1), (16384, 3)])
def test_only_a_large_product_uses_the_thread_pool(monkeypatch, row_count, expected):
    thread_counts = []
    monkeypatch.setattr(blas, "sgemm", lambda *_: thread_counts.append(get_thread_counts()))
    rows = np.zeros((row_count, 128), np.float32)
    blas.matmul_transposed(rows, rows[:128])
    assert thread_counts == [{expected}]
    assert get_thread_counts() == {3}


def test_tasks_run_concurrently_and_keep_their_order():
    barrier = threading.Barrier(3, timeout=30)

    def run_task(index):
        barrier.wait()
        nested_ids = map_in_threads(lambda _: threading.get_ident(), range(2))
        assert nested_ids == [threading.get_ident()] * 2
        return index, np.geterr()["over"]

    with np.errstate(over="ignore"):
        assert map_in_threads(run_task, range(6)) == [(index, "ignore") for index in range(6)]


def test_error_in_another_thread_reaches_the_caller():
    barrier = threading.Barrier(2, timeout=30)
    caller_id = threading.get_ident()

    def raise_outside_caller(_):
        barrier.wait()
        return 1 / (threading.get_ident() == caller_id)

    with pytest.raises(ZeroDivisionError):
        map_in_threads(raise_outside_caller, range(2))
    assert get_thread_counts() == {3}


def test_thread_limit_of_the_caller_applies_to_tasks():
    with threadpool_limits(1, "blas"):
        thread_ids = map_in_threads(lambda _: threading.get_ident(), range(50))
    assert set(thread_ids) == {threading.get_ident()}
