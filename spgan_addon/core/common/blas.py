"""Matrix products through scipy's BLAS: Blender's own numpy has none, and is 50 times slower."""

import numpy as np
from scipy.linalg.blas import sgemm, sgemv

from .array_types import FloatArray
from .blas_threads import limit_blas_threads, thread_state
from .nogil_blas import call_sgemm

# Counts of multiplications for which OpenBLAS may use its thread pool, and is slower with it.
SINGLE_THREADED_PRODUCT_SIZES = range(1 << 13, 1 << 28)
# Releasing the GIL costs about as much as this many multiplications.
MIN_NOGIL_PRODUCT_SIZE = 1 << 18


def _get_column_major_view(matrix: FloatArray) -> tuple[FloatArray, bool]:
    """Return whichever of `matrix` and its transpose BLAS reads without a copy, and which it is."""
    is_transposed = matrix.flags.c_contiguous or not matrix.flags.f_contiguous
    return matrix.T if is_transposed else matrix, is_transposed


def _write_product(left: FloatArray, right: FloatArray, beta: float, output: FloatArray) -> None:
    """Set the C-contiguous float32 `output` to `left @ right.T + beta * output`."""
    size = len(left) * right.size
    if not size:
        return
    if not thread_state.thread_count and size in SINGLE_THREADED_PRODUCT_SIZES:
        with limit_blas_threads():
            return _write_product(left, right, beta, output)
    right, is_right_transposed = _get_column_major_view(right)
    # The arguments are positional, because keywords cost as much as a small product.
    if len(left) == 1:
        sgemv(1.0, right, left[0], beta, output[0], 0, 1, 0, 1, is_right_transposed, True)
        return
    left, is_left_transposed = _get_column_major_view(left)
    if size >= MIN_NOGIL_PRODUCT_SIZE and thread_state.is_concurrent:
        call_sgemm(right, left, beta, output.T, is_right_transposed, not is_left_transposed)
    else:
        sgemm(1.0, right, left, beta, output.T, is_right_transposed, not is_left_transposed, True)


def matmul_transposed(
    left: FloatArray, right: FloatArray, bias: FloatArray | None = None
) -> FloatArray:
    """Return the float32 (M, N) `left @ right.T + bias` of (M, K) and (N, K) matrices.

    `bias` is (N,), or None for zero.
    """
    product = np.empty((len(left), len(right)), np.float32)
    # BLAS adds to its output times `beta`. Some releases of sgemv keep a NaN despite a beta of 0.
    beta = float(bias is not None or len(left) == 1 or not left.size)
    if beta:
        product[:] = 0 if bias is None else bias
    _write_product(left, right, beta, product)
    return product


def accumulate_product(left: FloatArray, right: FloatArray, total: FloatArray) -> None:
    """Add `left @ right.T` of (M, K) and (N, K) matrices to C-contiguous float32 (M, N) `total`."""
    # scipy's wrapper would write to a copy of any other array.
    if total.dtype != np.float32 or not total.flags.c_contiguous:
        raise ValueError(f"total must be a C-contiguous float32 array, got {total.dtype}")
    _write_product(left, right, 1.0, total)
