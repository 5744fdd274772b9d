"""What the shared commands need from the program that runs them: `spgan` or Blender."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from ..formats.game_options import Engine
    from ..game_assets.building import GameAsset
    from .shape_output import ShapeOutput


class BlenderWriter(Protocol):
    """Writes the batch files that need bpy, which `core` does not import."""

    def write_shapes(self, shapes: Sequence["ShapeOutput"], path: Path, /) -> None:
        """Write `shapes` to `path`, in the format of its suffix."""

    def write_asset(
        self, asset: "GameAsset", path: Path, engine: "Engine", palette: str, /
    ) -> None:
        """Write `asset` to `path` in the format of its suffix, after baking any atlas."""


class Host(NamedTuple):
    """The program that runs the commands.

    Attributes:
        program_name: The command's prefix in usage messages.
        load_blender_writer: Returns the writer, or raises SpganError if bpy is unavailable.
        trainer_python: Path of an interpreter that has the trainer, or an empty string.
        model_search_paths: Files and directories of models besides the bundled ones.
        command_prefix: Starts this program in another process, or is empty if nothing does.
    """

    program_name: str
    load_blender_writer: Callable[[], BlenderWriter]
    trainer_python: str
    model_search_paths: Sequence[Path] = ()
    command_prefix: Sequence[str] = ()
