"""The zips in tests/stored, and comparing a summary of their files with the recorded one."""

import json
import zipfile
from pathlib import Path

import pytest

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
RELEASES = sorted(path.stem for path in STORED_DIRECTORY.glob("*.zip"))
# The zip of 0.1.0 has no `files.json`, `commands.json` or `scene.json`.
SUMMARISED_RELEASES = [release for release in RELEASES if release != "0.1.0"]


def extract_release(release, output_directory):
    with zipfile.ZipFile(STORED_DIRECTORY / f"{release}.zip") as archive:
        archive.extractall(output_directory)


def read_member(release, member_name):
    with zipfile.ZipFile(STORED_DIRECTORY / f"{release}.zip") as archive:
        return archive.read(member_name)


def encode_summary(summary):
    """Return `summary`, which may hold numpy arrays, as JSON text."""
    return json.dumps(summary, indent=1, default=lambda array: array.tolist())


def flatten_summary(value, path=""):
    """Return the leaves of nested dictionaries and lists by path. An empty container is a leaf."""
    if not value or not isinstance(value, dict | list):
        return {path: repr(value) if isinstance(value, dict | list) else value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        leaf_path: leaf
        for key, item in items
        for leaf_path, leaf in flatten_summary(item, f"{path}/{key}").items()
    }


def assert_summary_matches(summary, expected):
    """Compare numbers within 1e-4, and other values exactly."""
    actual = json.loads(encode_summary(summary))
    assert flatten_summary(actual) == pytest.approx(flatten_summary(expected), abs=1e-4)
