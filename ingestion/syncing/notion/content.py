"""Fetches the whole of a Notion page as Markdown."""

import re
import time
from typing import Any

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.syncing.notion.service import Refused, Service

PLACEHOLDER = re.compile(r'<unknown url="[^"]*?([0-9a-f]{32})"[^>]*>')
# An uploaded file's address is signed anew for each answer: it would read as an edit.
SIGNATURE = re.compile(r"\?X-Amz-[^\s\"')>]*")
MOST_UNKNOWN_IDS = 100
SHORT_WAIT_SECONDS = 5


def markdown_of(service: Service, page_id: str) -> str:
    answer = service.get(f"pages/{page_id}/markdown")
    return SIGNATURE.sub("", _completed(service, answer, {page_id.replace("-", "")}))


def _completed(service: Service, answer: dict[str, Any], seen: set[str]) -> str:
    """Puts each block that was left out in its place."""
    markdown: str = answer["markdown"]
    blocks = [block.replace("-", "") for block in answer.get("unknown_block_ids", [])]
    if len(blocks) >= MOST_UNKNOWN_IDS:
        blocks += PLACEHOLDER.findall(markdown)
    if answer.get("truncated") and seen.issuperset(blocks):
        raise ProcessingError(
            "Notion gives only a part of this page. Split it into smaller pages.",
            code="notion_truncated",
        )
    parts = {}
    for block in blocks:
        if block not in seen:
            seen.add(block)
            part = _subtree(service, block, answer["id"])
            parts[block] = _completed(service, part, seen) if part else ""
    markdown = PLACEHOLDER.sub(lambda found: parts.pop(found[1], ""), markdown)
    return "\n\n".join([markdown, *filter(None, parts.values())])


def _subtree(service: Service, block: str, parent: str) -> dict[str, Any] | None:
    """None for a block that isn't shared with the integration."""
    path = f"pages/{block}/markdown"
    try:
        try:
            return service.get(path)
        except ProcessingError as error:
            # Starting the page again later would run into the same rate limit.
            if error.retry_after is None or error.retry_after > SHORT_WAIT_SECONDS:
                raise
            time.sleep(error.retry_after)
            return service.get(path)
    except Refused as error:
        if not error.missing:
            raise
    service.get(f"blocks/{parent}")  # raises if it is the whole page that has just been unshared
    return None
