"""The thumbnails that the sidebar shows. They are not saved, and have no undo steps."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import bpy.utils.previews
from bpy.types import Object
from bpy.utils.previews import ImagePreviewCollection

from .previews import load_thumbnail

if TYPE_CHECKING:
    from ...core.browsing.candidates import Candidate
    from ...scene.editing.browsing import VariationScope


@dataclass
class Gallery:
    """The variations of a shape, or the matches of a description.

    Attributes:
        title: What the thumbnails show.
        scope: What varies, or None for a description.
        shape_uid: The `session_uid` of the shape that varies, or that the last click added.
        palette: The palette of the shapes of a description.
        candidates: The shape of each thumbnail.
        picked_index: The thumbnail that was clicked last.
        picked_digest: The digest of the recipe that this click resulted in.
        previews: The icons, by seed.
    """

    title: str
    scope: "VariationScope | None" = None
    shape_uid: int | None = None
    palette: str = ""
    candidates: list["Candidate"] = field(default_factory=list)
    picked_index: int | None = None
    picked_digest: str = ""
    previews: ImagePreviewCollection = field(default_factory=bpy.utils.previews.new)

    def add_candidate(self, candidate: "Candidate") -> None:
        """Append the thumbnail of `candidate`."""
        from ...core.browsing.thumbnails import add_background

        load_thumbnail(self.previews, str(candidate.seed), add_background(candidate.thumbnail))
        self.candidates.append(candidate)

    def get_icon_id(self, index: int) -> int:
        """Return the icon of the thumbnail at `index`."""
        return self.previews[str(self.candidates[index].seed)].icon_id

    def is_valid_for_shape(self, shape: Object | None) -> bool:
        """Return whether the thumbnails can be used while `shape` is the active shape."""
        return self.scope is None or (shape is not None and shape.session_uid == self.shape_uid)

    def is_showing_pick(self, shape: Object | None) -> bool:
        """Return whether `shape` is the result of the last click, and was not changed since."""
        from ...scene.accessors import get_mesh
        from ...scene.shapes.storage import get_recipe_digest

        if shape is None or shape.session_uid != self.shape_uid:
            return False
        return get_recipe_digest(get_mesh(shape)) == self.picked_digest

    def release_previews(self) -> None:
        """Free the icons. The gallery cannot be drawn afterwards."""
        bpy.utils.previews.remove(self.previews)
