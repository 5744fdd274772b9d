"""The game options of an export, and the engines' conventions. This must not import numpy."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from ..common.errors import SpganError
from .export_formats import FBX, GLTF, ExportFormat

# A Unity LOD Group and an Unreal static mesh both have at most eight levels.
MAX_LOD_COUNT = 8
ATLAS_SIZES = (256, 512, 1024, 2048, 4096)
DEFAULT_ATLAS_SIZE = 1024
# With any prefix and suffix, a name then fits the 63 bytes of a Blender 4 datablock.
MAX_NAME_BYTES = 40

logger = logging.getLogger(__name__)


class Engine(NamedTuple):
    """The conventions of a game engine.

    Attributes:
        identifier: Value of the operators' `engine` property.
        label: Name in menus and messages.
        default_format: The format that the engine's manual recommends.
        units_per_metre: The unit of FBX and USD files. glTF is always in metres.
        is_y_up: Whether FBX and USD files are Y up. None is the usual axis of each format.
        front_yaw_degrees: The rotation about Z that turns Blender's front to the engine's.
        mesh_prefix: Precedes the name of a static mesh.
        material_prefix: Precedes the name of a baked material.
        texture_prefix: Precedes the name of a baked texture.
        hull_name_template: Names a collision hull by its `asset`, first `mesh` and `index`.
        imports_lods: Whether the importer switches between meshes named `_LOD0` and so on.
        has_lod_group_node: Whether the LODs of an FBX file must be children of a LodGroup node.
        hides_hulls: Whether hulls must be invisible, since the importer would render them.
    """

    identifier: str
    label: str
    default_format: ExportFormat = GLTF
    units_per_metre: float = 1
    is_y_up: bool | None = None
    front_yaw_degrees: float = 0
    mesh_prefix: str = ""
    material_prefix: str = ""
    texture_prefix: str = ""
    hull_name_template: str = "UCX_{mesh}_{index:02d}"
    imports_lods: bool = True
    has_lod_group_node: bool = False
    hides_hulls: bool = False

    def format_asset_name(self, name: str) -> str:
        """Return the name of an asset. For an engine it is an ASCII identifier."""
        if self != NO_ENGINE:
            letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            identifier = re.sub(r"\W+", "_", letters).strip("_") or "Shape"
            name = self.mesh_prefix + identifier.removeprefix(self.mesh_prefix)
        encoded = name.encode()
        if len(encoded) > MAX_NAME_BYTES:
            # The end holds the seed, or the number that makes the name unique.
            encoded = encoded[: MAX_NAME_BYTES // 2] + encoded[-MAX_NAME_BYTES // 2 :]
        return encoded.decode(errors="ignore")


NO_ENGINE = Engine("NONE", "No Engine")
UNREAL = Engine(
    "UNREAL",
    "Unreal",
    FBX,
    units_per_metre=100,
    is_y_up=False,
    front_yaw_degrees=90,
    mesh_prefix="SM_",
    material_prefix="M_",
    texture_prefix="T_",
    has_lod_group_node=True,
)
UNITY = Engine(
    "UNITY",
    "Unity",
    FBX,
    is_y_up=True,
    hull_name_template="UCX_{asset}_{index:02d}",
    hides_hulls=True,
)
GODOT = Engine(
    "GODOT",
    "Godot",
    is_y_up=True,
    hull_name_template="{asset}_{index:02d}-convcolonly",
    imports_lods=False,
)
ENGINES = {engine.identifier: engine for engine in (NO_ENGINE, UNREAL, UNITY, GODOT)}


class GameOptions(NamedTuple):
    """What an export adds for a game engine. The defaults add nothing.

    Attributes:
        engine: The conventions to follow.
        lod_count: The number of levels of detail, including the full mesh.
        has_collision: Add convex collision hulls.
        has_lightmap: Add a second UV set without overlap.
        atlas_size: The side in texels of an atlas that replaces all materials, or 0 for none.
    """

    engine: Engine = NO_ENGINE
    lod_count: int = 1
    has_collision: bool = False
    has_lightmap: bool = False
    atlas_size: int = 0

    @property
    def is_default(self) -> bool:
        """Whether the options add nothing."""
        return self == GameOptions()

    def check_format(self, export_format: ExportFormat) -> None:
        """Raise SpganError if `export_format` cannot store what the options add."""
        if not (self.is_default or export_format.supports_game_options):
            raise SpganError(
                "an engine preset, LODs, collision, lightmap UVs and an atlas need the format "
                f"glTF, FBX or USD, got {export_format.label}"
            )

    def warn_of_unused_lods(self) -> None:
        """Log a warning if only one level is written, as the engine would draw them all."""
        if self.lod_count > 1 and not self.engine.imports_lods:
            logger.warning(
                "%s builds LODs on import, so only the first is written", self.engine.label
            )

    def encode_flags(self) -> dict[str, object]:
        """Return the options that differ from their default, by command-line flag."""
        flags = {
            "engine": self.engine != NO_ENGINE and self.engine.identifier.lower(),
            "lods": self.lod_count > 1 and self.lod_count,
            "collision": self.has_collision,
            "lightmap": self.has_lightmap,
            "atlas": self.atlas_size,
        }
        return {flag: value for flag, value in flags.items() if value}


def make_names_unique(names: Sequence[str]) -> list[str]:
    """Return `names`, with a number after each that repeats an earlier one in any letter case."""
    taken = {name.casefold() for name in names}
    seen = set()
    unique_names = []
    for name in names:
        if name.casefold() in seen:
            candidates = (f"{name}_{number}" for number in count(2))
            unique_names.append(next(item for item in candidates if item.casefold() not in taken))
            taken.add(unique_names[-1].casefold())
        else:
            unique_names.append(name)
        seen.add(name.casefold())
    return unique_names
