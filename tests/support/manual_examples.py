"""The Python code blocks of the README and the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYTHON_BLOCK = re.compile(r"^```py(?:thon)?\n(.*?)^```", re.M | re.S)
# By page name, its blocks as one script, since a block may use the names of earlier ones.
SCRIPTS = {
    path.name: "\n".join(blocks)
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := PYTHON_BLOCK.findall(path.read_text("utf-8")))
}
BLENDER_PAGES = [page for page, source in SCRIPTS.items() if re.search(r"\bbpy\b", source)]
