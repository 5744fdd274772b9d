import numpy as np
import pytest

from spgan_addon.core.common.blas import accumulate_product, matmul_transposed


@pytest.mark.parametrize("row_count", [0, 1, 3])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_product_is_independent_of_memory_order(row_count, orders):
    random = np.random.default_rng(0)
    left = np.asarray(random.random((row_count, 5)), order=orders[0])
    right = np.asarray(random.random((4, 5)), np.float32, order=orders[1])
    bias = random.random(4)
    assert np.allclose(matmul_transposed(left, right), left @ right.T, atol=1e-5)
    assert np.allclose(matmul_transposed(left, right, bias), left @ right.T + bias, atol=1e-5)


@pytest.mark.parametrize("row_count", [1, 3])
def test_product_is_added_to_the_total(row_count):
    total = np.ones((row_count, 4), np.float32)
    accumulate_product(np.ones((row_count, 10))[:, ::2], np.ones((4, 5)), total)
    assert (total == 6).all()


def test_total_that_blas_would_copy_is_refused():
    with pytest.raises(ValueError, match="C-contiguous"):
        accumulate_product(np.ones((2, 3)), np.ones((4, 3)), np.zeros((2, 8), np.float32)[:, ::2])
