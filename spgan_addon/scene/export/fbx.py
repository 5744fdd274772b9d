"""Export of proxies as binary FBX."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import bpy

from .proxies import ProxyGroup
from .spaces import FileSpace


def write_fbx(group: ProxyGroup, path: Path, space: FileSpace, is_animated: bool = False) -> None:
    """Write the objects of `group`, which have no modifiers and are in `space`, to `path`.

    The exporter only declares the unit and the axes. If it converted them, an engine would show
    each object with a scale of 100 and a rotation of 90 degrees.
    """
    for proxy in group.proxies:
        proxy.remove_baked_colours()
    # The exporter prints the temporary file's name.
    with redirect_stdout(io.StringIO()):
        group.run_exporter(
            bpy.ops.export_scene.fbx,
            filepath=str(path),
            axis_forward="-Z" if space.is_y_up else "Y",
            axis_up="Y" if space.is_y_up else "Z",
            use_space_transform=False,
            apply_unit_scale=False,
            apply_scale_options="FBX_SCALE_ALL",
            global_scale=space.metres_per_unit,
            use_mesh_modifiers=False,
            # Unreal warns about a file without smoothing groups.
            mesh_smooth_type="FACE",
            path_mode="COPY",
            embed_textures=True,
            bake_anim=is_animated,
            bake_anim_use_nla_strips=False,
            bake_anim_use_all_actions=False,
            bake_anim_simplify_factor=0,
        )
