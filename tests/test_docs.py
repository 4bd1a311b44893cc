"""Keeps the docs in step with the code."""

import re
from dataclasses import fields

import pytest

from project.home import CHECKOUT
from sluice.ingestion.conf import Settings
from sluice.ingestion.models import Document

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/queue.md"])
def test_the_python_example_runs(db, page):
    [example] = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.S)
    exec(example, {})
    assert Document.objects.get().metadata == {"year": 2026}


def test_every_setting_is_listed():
    page = (CHECKOUT / "docs/settings.md").read_text()
    assert [key.name for key in fields(Settings) if f"`{key.name}`" not in page] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
