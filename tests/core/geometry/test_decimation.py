import numpy as np
import pytest
import trimesh
from support.solid_meshes import (
    assert_table_attributes_kept,
    build_component,
    build_table,
    convert_to_trimesh,
)

from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.geometry.decimation import reduce_triangles


@pytest.mark.parametrize("budget", [501, 100])
def test_a_table_meets_the_budget_and_keeps_its_thin_legs(budget):
    table = build_table()
    mesh = reduce_triangles(table, budget)
    assert budget - 2 < mesh.triangle_count <= budget
    assert_table_attributes_kept(mesh, uv_tolerance=1e-5)
    actual_volumes, expected_volumes = (
        np.sort([body.volume for body in convert_to_trimesh(m).split(repair=False)])
        for m in (mesh, table)
    )
    assert actual_volumes[-1] == pytest.approx(expected_volumes[-1], rel=1e-4)
    assert (actual_volumes > 0.4 * expected_volumes).all()


def test_an_open_sheet_keeps_its_outline():
    table = build_table()
    sheet = table.select_faces(table.vertices[table.faces, 2].min(1) > 0.739)
    assert convert_to_trimesh(reduce_triangles(sheet, 12)).area == pytest.approx(1.2 * 0.8)


def test_the_smallest_budget_is_met_and_a_smaller_one_refused():
    table = build_table()
    assert reduce_triangles(table, table.triangle_count) is table
    assert convert_to_trimesh(reduce_triangles(table, 12)).volume == pytest.approx(0.0384, rel=1e-4)
    torus = build_component(trimesh.creation.torus(1, 0.3, 8, 6), 0, "metal", "ring")
    assert 0 < reduce_triangles(torus, 12).triangle_count <= 12
    with pytest.raises(SpganError, match="at least 12, got 11"):
        reduce_triangles(table, 11)
