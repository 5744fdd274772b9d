import numpy as np
import pytest

from spgan_addon.core.common.nogil_blas import call_sgemm


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_product_accepts_any_layout_and_read_only_inputs(transpose_a, transpose_b):
    random = np.random.default_rng(0)
    a = random.random((7, 10))[:, ::2]
    b = random.random((5, 3), np.float32)
    b.flags.writeable = False
    c = np.ones((7, 3), np.float32, order="F")
    call_sgemm(a.T if transpose_a else a, b.T if transpose_b else b, 2, c, transpose_a, transpose_b)
    assert np.allclose(c, a @ b + 2, atol=1e-5)


@pytest.mark.parametrize(
    ("depth", "c"),
    [
        (4, np.zeros((7, 3), np.float32, order="F")),
        (5, np.zeros((6, 3), np.float32, order="F")),
        (5, np.zeros((7, 3), np.float16, order="F")),
        (5, np.zeros((7, 3), np.float32)),
    ],
)
def test_mismatched_arrays_do_not_reach_blas(depth, c):
    with pytest.raises(ValueError, match=r"column-major|cannot multiply"):
        call_sgemm(np.ones((7, 5)), np.ones((depth, 3)), 0, c, False, False)
