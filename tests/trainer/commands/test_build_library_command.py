import numpy as np
import trimesh

from spgan_addon.core.assembly.lookup import load_library
from spgan_addon.core.formats.asset_writers import encode_asset_obj
from trainer.cli import main
from trainer.families.primitives import build_asset_mesh
from trainer.families.tables import build_table


def test_family_library_has_parts_and_tags(tmp_path):
    path = tmp_path / "table.library.safetensors"
    arguments = ["build-library", "--family=table", "--count=2", f"--out={path}"]
    assert main(arguments) == 0
    library = load_library(path)
    assert library.part_names == ("top", "legs")
    assert all("kind" in record.tags for record in library.records)
    assert main(arguments) == 1


def test_directory_library_skips_bad_files_and_gives_meshes(tmp_path, capsys):
    directory = tmp_path / "tables"
    directory.mkdir()
    for seed in range(4):
        (directory / f"{seed}.obj").write_bytes(
            encode_asset_obj(build_asset_mesh(build_table(seed)))
        )
    (directory / "empty.obj").touch()
    path = tmp_path / "own.library.safetensors"
    assert main(["build-library", str(directory), f"--out={path}"]) == 0
    assert "skipped empty.obj: it is empty" in capsys.readouterr().err
    library = load_library(path)
    assert [record.name for record in library.records] == ["0.obj", "1.obj", "2.obj", "3.obj"]
    assert len(library.part_names) > 1

    output_directory = tmp_path / "out"
    options = ["--model=table", f"--library={path}", "--real-size", f"--out={output_directory}"]
    assert main(["generate", *options]) == 0
    mesh = trimesh.load(output_directory / "table-000000.ply", process=False)
    assert len(mesh.faces) > 100
    assert np.isclose(mesh.bounds[0, 2], 0, atol=1e-3)


def test_output_must_have_the_library_suffix(tmp_path, capsys):
    assert main(["build-library", "--family=table", f"--out={tmp_path / 'a.safetensors'}"]) == 1
    assert "must end in .library.safetensors" in capsys.readouterr().err
