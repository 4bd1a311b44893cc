import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from sluice.ingestion.models import Activity, Member, Source, SyncItem
from sluice.ingestion.submission import submit
from sluice.ingestion.syncing import set_sync
from sluice.ingestion.tenants import create_key

ADMIN = "/admin/sluice_ingestion"


@pytest.fixture
def document(tenant, source):
    return submit(tenant, source, name="Tents", text="Dry it.", metadata={"a": 1}, inline=True)


def fill(tenant, word):
    """Give the tenant a row in every table, with `word` in its names and `word!` in its content."""
    source = Source.objects.create(tenant=tenant, code=word)
    content = f"{word}!"
    submit(tenant, source, name=word, text=content, metadata={"a": content}, inline=True)
    submit(tenant, source, name=f"{word}.txt", file=b" ", external_id=word, inline=True)
    sync = set_sync(tenant, source, kind="notion", options={}, secret="ntn_hidden")
    SyncItem.objects.create(sync=sync, external_id=word, listed=content, run=1, due=False)
    Activity.objects.create(tenant=tenant, period=timezone.now())
    Member.objects.create(tenant=tenant, user=User.objects.create(username=f"{word}-user"))
    create_key(tenant, name=word, scope_filter={"key": "$name", "op": "=", "value": content})
    return source
