from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.manual import PAGES, ROOT, anchors, rendered


def leads_somewhere(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = (ROOT / page).parent / unquote(url.path) if url.path else ROOT / page
    return target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_relative_link_and_anchor_resolves(page):
    links = rendered(page).xpath("//a/@href | //img/@src")
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_a_missing_page_or_heading_is_caught():
    assert leads_somewhere("README.md", "docs/reference/recipes.md#the-run-folder")
    assert not leads_somewhere("README.md", "docs/reference/recipes.md#the-walk-folder")
    assert not leads_somewhere("README.md", "recipes.md")
