import pytest
from django.core.files.base import ContentFile

import sluice
from sluice.ingestion.models import Document
from tests.fixtures.processes import wait_until
from tests.parsing.making import sample
from tests.parsing.parsers import PATH


@pytest.mark.slow
@pytest.mark.parametrize("stock", [False, True], ids=["warm", "forking"])
def test_files_that_break_their_parser_cost_a_worker_nothing(
    processes, source, sluice_settings, stock
):
    sluice_settings(PARSERS=[PATH], MAX_TRIES=1, PARSE_SECONDS=5)
    contents = [b"order crash", sample("guide.pdf"), b"order sleep", sample("guide.docx")]
    for content in contents:
        sluice.submit(source.tenant, source, name="file", file=ContentFile(content))
    worker = processes.worker(stock=stock)
    documents = Document.objects.order_by("number")
    wait_until(lambda: not documents.exclude(status__state__in=["completed", "failed"]).exists())
    assert [each.status.error_code for each in documents] == [
        "parser_crashed",
        "",
        "parse_timeout",
        "",
    ]
    assert documents[1].file_properties["pages"] == 3
    assert worker.poll() is None
