"""The optional last steps of a mesh, whether it was assembled or reconstructed."""

from ..geometry.asset_mesh import AssetMesh


def finish_mesh(
    mesh: AssetMesh,
    is_watertight: bool = False,
    max_face_count: int | None = None,
    max_triangle_count: int | None = None,
) -> AssetMesh:
    """Merge `mesh` into one closed shell if `is_watertight`, and reduce it to the given limits."""
    if is_watertight:
        from ..reconstruction.watertight import make_watertight

        mesh = make_watertight(mesh)
    budgets = [max_triangle_count] if max_triangle_count else []
    if max_face_count and len(mesh.faces) > max_face_count:
        budgets.append(max_face_count)
    if not budgets:
        return mesh
    from ..geometry.decimation import reduce_triangles

    return reduce_triangles(mesh, min(budgets))
