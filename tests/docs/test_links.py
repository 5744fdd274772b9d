"""Relative links of the README and the manual point to existing files and headings."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELATIVE_LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def read_anchors(path):
    """Return the anchors that GitHub gives to the headings of a Markdown file."""
    headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
def test_relative_links_resolve(page):
    for relative_path, anchor in RELATIVE_LINK.findall(page.read_text("utf-8")):
        target = page.parent / (relative_path or page.name)
        assert target.exists()
        assert not anchor or anchor in read_anchors(target)
