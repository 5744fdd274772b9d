import pytest
from sample_shapes import BOX, write_file

from spgan_addon.core import SpganError
from trainer.data.prepare import load_set
from trainer.data.tags import read_directory_tags
from trainer.training.attributes import encode_attributes

FILE_NAMES = ["train/café.obj", "train/b.obj", "test/b.obj"]


def read_table(directory, content):
    write_file(directory / "tags.csv", content.encode() if isinstance(content, str) else content)
    return read_directory_tags(directory, FILE_NAMES)


@pytest.mark.parametrize(
    "content",
    [
        "file,kind,arms\ncafé.obj,bar stool,none\ntest/b.obj,office,\n",
        "\ufeffFile Name;Kind;Arms\r\nCAFE\u0301;Bar  Stool;None\r\n;;\r\ntest\\b.OBJ;office;\r\n",
        "My chairs\n\nkind\tpath\tarms\t\nbar stool\t./train/café\tnone\noffice\ttest/b\n",
        'sep=,\nname, kind, arms\n"café.obj", "bar stool", none\n# a note\ntest/b, office',
    ],
)
def test_common_spellings_give_same_tags(content, tmp_path):
    assert read_table(tmp_path, content) == {
        "train/café.obj": {"kind": "bar stool", "arms": "none"},
        "test/b.obj": {"kind": "office"},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("café.obj,office\n", "needs a header"),
        ("file,kind\nb.obj,office\n", "line 2: 'b.obj' may mean"),
        ("file,kind\ncafé,a\ncafé,b\n", "line 3: .* already has other tags"),
        ("file,kind\ncafé,a,b\n", "line 2: has 3 cells"),
        ("file,kind,Kind\ncafé,a,b\n", "several columns named 'kind'"),
        ("file,kind\nsofa,a\n", "no row names a shape file"),
        (f"file,notes\ncafé,{'a' * 101}\n", "free text"),
        ("file,kind\ncafé,a\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_ambiguous_table_is_rejected_with_its_cause(content, message, tmp_path):
    with pytest.raises(SpganError, match=f"tags.csv.*{message}"):
        read_table(tmp_path, content)


def test_set_keeps_tags_of_directory_and_has_one_scale(tmp_path, caplog):
    for name in "a", "b":
        write_file(tmp_path / "boxes" / f"{name}.stl", BOX.export(file_type="stl"))
    write_file(tmp_path / "boxes" / "Tags.CSV", b"file,lid\na,flat\nc,none\n")
    load_set(tmp_path).write_file(tmp_path / "set.npz")
    shapes = load_set(tmp_path / "set.npz")
    assert shapes.tags == {"boxes/a.stl": {"lid": "flat"}} and not shapes.has_real_sizes
    assert "'c' on line 3" in caplog.text and "Skipped" not in caplog.text


def test_missing_tag_is_unknown_unless_its_class_lacks_key():
    attributes = encode_attributes(["a/0", "a/1", "b/2"], {"a/0": {"arms": "open"}})
    assert attributes.vocabulary == {"arms": ("", "open")}
    assert attributes.labels.tolist() == [[1], [-1], [0]]
