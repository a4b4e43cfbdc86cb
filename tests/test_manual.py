import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def text_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links_in(page):
    """Each as a file and an anchor."""
    links = (link.partition("#") for link in re.findall(r"\]\(((?!https?:)[^)]+)\)", text_of(page)))
    return [(page.parent / name if name else page, anchor) for name, _, anchor in links]


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in links_in(page):
        assert file.exists() and (not anchor or anchor in anchors_in(file)), f"{file}#{anchor}"


def test_the_readme_names_every_page():
    assert set(PAGES) <= {file for file, _ in links_in(ROOT / "README.md")}


def test_the_controllers_snippet_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(snippet, names := {})
    assert names["command"].body_rates[1] < 0  # nose down, toward the target in the north
