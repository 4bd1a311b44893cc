import pytest

from sluice.ingestion.importing import Layout, import_path
from sluice.ingestion.models import Document


def stored():
    """Each document's metadata, by its external id."""
    return dict(Document.objects.order_by("number").values_list("external_id", "metadata"))


@pytest.fixture
def load(tenant, tmp_path):
    """Imports a table's rows, and gives the report."""

    def load(content, name="rows.csv", **layout):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return import_path(tenant, "docs", tmp_path / name, layout=Layout(**layout))

    return load
