import io

import numpy as np
import pytest
from PIL import Image

from spgan_addon.core.formats.png import encode_png


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 7, 3), (7, 5, 4)])
def test_pillow_decodes_identical_pixels(shape):
    expected = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    data = encode_png(expected)
    Image.open(io.BytesIO(data)).verify()  # Checks the CRC of every chunk.
    np.testing.assert_array_equal(Image.open(io.BytesIO(data)), expected)
