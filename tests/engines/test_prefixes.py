from django.db import connection

from sluice.metadata.engines.elastic.index import OpenSearchIndex


def test_sites_on_different_databases_share_no_index_names(monkeypatch):
    def prefix():
        return OpenSearchIndex(url="http://127.0.0.1:9200").store.prefix

    ours = prefix()
    assert prefix() == ours
    monkeypatch.setitem(connection.settings_dict, "NAME", "staging")
    assert prefix() != ours
