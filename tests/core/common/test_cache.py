import numpy as np

from spgan_addon.core.common.cache import memoise_by_content


def test_arrays_are_keyed_by_content_shape_and_dtype():
    calls = []

    @memoise_by_content(8)
    def record_call(array, *, label=""):
        calls.append((array.shape, array.dtype, label))

    array = np.zeros(4, np.float32)
    for variant in array, array.copy(), array.reshape(2, 2), array.view(np.int32):
        record_call(variant)
    record_call(array, label="a")
    record_call(label="a", array=array)
    assert calls == [
        ((4,), np.float32, ""),
        ((2, 2), np.float32, ""),
        ((4,), np.int32, ""),
        ((4,), np.float32, "a"),
    ]
