"""scipy's `sgemm` through its Cython interface, which unlike the Python one releases the GIL."""

import ctypes
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_blas

from .array_types import FloatArray

SGEMM_ARGUMENT_COUNT = 13


def _load_sgemm() -> Any:
    exported = LowLevelCallable.from_cython(cython_blas, "sgemm")
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    get_pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    address = get_pointer(exported.function, exported.signature.encode())
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * SGEMM_ARGUMENT_COUNT)(address)


_sgemm = _load_sgemm()
_ONE = ctypes.byref(ctypes.c_float(1))


@lru_cache(maxsize=256)
def _build_scalar_arguments(
    shapes: tuple[tuple[int, ...], ...], beta: float, transpose_a: bool, transpose_b: bool
) -> tuple[Any, ...]:
    """Return references to M, N, K, the leading dimensions of `a` and `b`, and `beta`."""
    a_shape, b_shape, c_shape = shapes
    row_count, a_depth = a_shape[::-1] if transpose_a else a_shape
    b_depth, column_count = b_shape[::-1] if transpose_b else b_shape
    # BLAS receives raw pointers, so a mismatch would access memory out of bounds.
    if a_depth != b_depth or c_shape != (row_count, column_count):
        raise ValueError(f"cannot multiply shapes {a_shape} and {b_shape} into {c_shape}")
    # On a little-endian CPU, a BLAS with 32-bit integers reads the same values.
    integers = map(ctypes.c_int64, (row_count, column_count, a_depth, a_shape[0], b_shape[0]))
    return (*map(ctypes.byref, integers), ctypes.byref(ctypes.c_float(beta)))


def _get_address(matrix: FloatArray) -> int:
    """Return the address of a column-major `matrix`. `matrix.ctypes` is several times slower."""
    if matrix.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(matrix.T))
    return int(matrix.ctypes.data)


def call_sgemm(
    a: FloatArray, b: FloatArray, beta: float, c: FloatArray, transpose_a: bool, transpose_b: bool
) -> None:
    """Set the column-major float32 (M, N) matrix `c` to `a @ b + beta * c`.

    `a` is (M, K), or (K, M) with `transpose_a`. `b` is (K, N), or (N, K) with `transpose_b`.
    No dimension may be 0.
    """
    a = np.asfortranarray(a, np.float32)
    b = np.asfortranarray(b, np.float32)
    m, n, k, a_stride, b_stride, beta_reference = _build_scalar_arguments(
        (a.shape, b.shape, c.shape), beta, transpose_a, transpose_b
    )
    if not (c.dtype == np.float32 and c.flags.f_contiguous and c.flags.writeable):
        raise ValueError(f"c must be a writeable column-major float32 array, got {c.dtype}")
    _sgemm(
        b"T" if transpose_a else b"N",
        b"T" if transpose_b else b"N",
        m,
        n,
        k,
        _ONE,
        _get_address(a),
        a_stride,
        _get_address(b),
        b_stride,
        beta_reference,
        _get_address(c),
        m,
    )
