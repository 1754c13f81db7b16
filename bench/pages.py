"""Putting generated tables into the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def fill(page, name, text):
    """Replace what stands between <!-- name --> and <!-- /name -->."""
    path = DOCS / page
    block = f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
    filled, count = re.subn(
        f"(?s)<!-- {name} -->.*<!-- /{name} -->", lambda _: block, path.read_text()
    )
    assert count == 1, f"{page} has no place for {name}"
    path.write_text(filled)
