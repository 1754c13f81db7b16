"""The manual's links lead somewhere, its imports work, and its generated lists are current."""

import re
from pathlib import Path

import pytest

from bench import pages, reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(pages.DOCS.rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_every_link_and_anchor_resolves(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_every_import_shown_works(page):
    for line in re.findall(r"(?m)^from notchcast\S* import .*", page.read_text("utf-8")):
        exec(line, {})


@pytest.mark.parametrize("part", [reference.settings, reference.flags])
def test_the_generated_lists_are_current(part):
    _, written = pages.place(f"reference {part.__name__}")
    assert written[1] == part(), "run python -m bench.reference"


def test_a_benchmark_rewrites_only_its_own_table(tmp_path, monkeypatch):
    def size():
        return pages.table(["Bins"], [[7]])

    def recorded(data):
        raise AssertionError("no --data was given")

    other = "<!-- demo recorded -->\nkept\n<!-- /demo recorded -->\n"
    page = tmp_path / "page.md"
    page.write_text("Prose.\n<!-- demo size -->\nstale\n<!-- /demo size -->\n" + other)
    monkeypatch.setattr(pages, "DOCS", tmp_path)
    monkeypatch.setattr("sys.argv", ["demo"])
    pages.main("demo", size, recorded)
    text = page.read_text()
    assert text.startswith("Prose.\n<!-- demo size -->\n| Bins |\n|---|\n| 7 |\n")
    assert text.endswith("<!-- /demo size -->\n" + other)
    assert "stale" not in text
