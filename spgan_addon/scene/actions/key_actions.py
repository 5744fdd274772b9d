"""Operations on the keys of a shape together with those of the box that it fills."""

from ..boxes import box_keying
from ..names import is_fill
from ..shapes import keying
from ..shapes.base import GeneratedShape


def delete_shape_and_box_keys(shape: GeneratedShape) -> None:
    """Delete the keys at the current frame."""
    keying.delete_key(shape)
    if is_fill(shape.obj) and shape.obj.parent:
        box_keying.delete_box_key(shape.obj.parent)


def loop_shape_and_box(shape: GeneratedShape, frame_count: int) -> None:
    """Return to the first key `frame_count` frames after the last, and repeat the animation."""
    end_frame = keying.close_loop(shape, frame_count)
    if is_fill(shape.obj) and shape.obj.parent:
        box_keying.close_box_loop(shape.obj.parent, end_frame)
