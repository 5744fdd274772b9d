"""What a surface stores about how it was built. Registration imports this, so it has no numpy."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.palettes import DEFAULT_PALETTE, MaterialOverride
from .. import names
from ..accessors import get_mesh

RECORD_VERSION = 1
DEFAULT_FACE_COUNT = 10_000


@dataclass(frozen=True)
class SurfaceOptions:
    """The user's choices for a surface.

    Attributes:
        method: "AUTO", "ASSEMBLE" or "RECONSTRUCT".
        library: The absolute path of a part library, or "" for the model's own.
        palette: The name of the palette.
        faces: The maximum number of faces.
        triangles: The maximum number of triangles, or 0 for no limit.
        watertight: Whether the components are united into one closed solid.
        separate_parts: Whether each part is an object.
        material_overrides: The materials and colours that a description specified.
    """

    method: str = "AUTO"
    library: str = ""
    palette: str = DEFAULT_PALETTE
    faces: int = DEFAULT_FACE_COUNT
    triangles: int = 0
    watertight: bool = False
    separate_parts: bool = False
    material_overrides: tuple[MaterialOverride, ...] = ()


class SectionRecord(NamedTuple):
    """The state in which the add-on last wrote one object of a morph.

    Attributes:
        part: The name of the part object, or "" for the surface itself.
        section_index: The section that the object holds, or holds a part of.
        last_key: The last key that the section depends on.
        input_digest: The digest of all that the section was built from.
        checksum, normal_moment: As in `SurfaceRecord`, for this object alone.
    """

    part: str
    section_index: int
    last_key: int
    input_digest: str
    checksum: str
    normal_moment: float


@dataclass(frozen=True)
class SurfaceRecord:
    """The options of a surface, and the state in which the add-on last wrote it.

    Attributes:
        options: The user's choices.
        id: Random. Only the duplicates of a surface have the same one.
        library_name: The file name of the part library, or "" if the mesh is reconstructed.
        input_digest: The digest of all that the mesh was built from, or "" for a draft.
        shape_revision: The revision number of the recipe that the mesh shows.
        checksum: The digest of the written meshes, or "" before the first build.
        normal_moment: A weighted sum of their normals, which rounding keeps out of `checksum`.
        size: The side lengths of a voxel shape's mesh in scene units. Empty for a point shape.
        part_objects: The parts that are child objects.
        group_names: The vertex groups that the add-on wrote.
        sections: The objects of a morph. They have their own checksums, and `checksum` is "".
    """

    options: SurfaceOptions
    id: str
    library_name: str = ""
    input_digest: str = ""
    shape_revision: int = 0
    checksum: str = ""
    normal_moment: float = 0.0
    size: tuple[float, ...] = ()
    part_objects: tuple[str, ...] = ()
    group_names: tuple[str, ...] = ()
    sections: tuple[SectionRecord, ...] = ()

    @property
    def is_slow(self) -> bool:
        """Whether a build takes too long to follow a slider."""
        is_refined = self.options.watertight or self.options.triangles > 0
        return not self.library_name or is_refined or bool(self.sections)


def read_record(surface: Object) -> SurfaceRecord:
    """Return the record on the mesh of `surface`."""
    try:
        fields = json.loads(get_mesh(surface)[names.SURFACE_RECORD])
        if fields.pop("version") > RECORD_VERSION:
            raise SpganError(f"'{surface.name}' needs a newer release of SP-GAN")
        values = fields.pop("options")
        overrides = tuple(map(MaterialOverride._make, values.pop("material_overrides", ())))
        options = SurfaceOptions(**values, material_overrides=overrides)
        fields["sections"] = list(map(SectionRecord._make, fields.get("sections", ())))
        fields = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
        return SurfaceRecord(options, **fields)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise SpganError(f"'{surface.name}': its SP-GAN data is damaged") from None


def write_record(surface: Object, record: SurfaceRecord) -> None:
    """Store `record` on the mesh of `surface`, so that linked duplicates share it."""
    get_mesh(surface)[names.SURFACE_RECORD] = json.dumps(
        {"version": RECORD_VERSION, **asdict(record)}
    )
