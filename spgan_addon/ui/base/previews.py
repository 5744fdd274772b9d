"""Loading RGBA images as icons."""

from typing import TYPE_CHECKING

from bpy.utils.previews import ImagePreviewCollection

if TYPE_CHECKING:
    from ...core.geometry.rasteriser import ImageArray

ICON_SIZE = 32


def load_thumbnail(previews: ImagePreviewCollection, key: str, thumbnail: "ImageArray") -> int:
    """Store a square `thumbnail` in `previews`, and return its icon id, which is 0 without a GUI.

    Its side is a multiple of `ICON_SIZE`.
    """
    # Blender expects the bottom row first, and premultiplied alpha.
    pixels = thumbnail[::-1].astype("float32") / 255
    pixels[..., :3] *= pixels[..., 3:]
    block_shape = (ICON_SIZE, len(pixels) // ICON_SIZE)
    icon_pixels = pixels.reshape(*block_shape, *block_shape, 4).mean((1, 3))
    preview = previews.get(key) or previews.new(key)
    preview.image_size = pixels.shape[:2]
    preview.icon_size = icon_pixels.shape[:2]
    preview.image_pixels_float.foreach_set(pixels.ravel())
    preview.icon_pixels_float.foreach_set(icon_pixels.ravel())
    return preview.icon_id
