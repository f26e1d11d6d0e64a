import re

import pytest

from . import FENCE, PAGES, ROOT, read


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The relative ones, each as a path and an anchor."""
    text = re.sub(r"`[^`\n]*`|^ {4}.*", "", prose(ROOT / page), flags=re.MULTILINE)
    for link in re.findall(r"\]\(([^)\s]+)\)", text):
        if "://" not in link:
            file, _, anchor = link.partition("#")
            yield ((ROOT / page).parent / file).resolve() if file else ROOT / page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists() and path.is_relative_to(ROOT)
        assert not anchor or anchor in anchors(path), f"{path} has no #{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:src|passes|tests|tools|targets|include|python)/[a-z0-9_./-]*)`", read(page))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_index_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) - {path for path, _ in links("docs/README.md")} == {ROOT / "docs/README.md"}


def test_the_worked_example_of_a_rule_is_the_real_code():
    page = read("docs/rules-development.md")
    blocks = [*FENCE.finditer(page)]
    quoted = [(re.findall(r"`(\w+/\S+\.\w+)`", page[: block.start()])[-1], block[2]) for block in blocks[:-1]]
    assert len(quoted) == 4 and [file for file, code in quoted if code not in read(file)] == []
