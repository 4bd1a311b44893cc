"""These stop or reconfigure their server, so they start one of their own."""

import json
from itertools import count

import pytest
from django.conf import settings
from django.db import connection

import sluice
from project.services.programs import ServiceError
from project.services.servers import OpenSearch
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Source
from tests.chaos.storm import SETTINGS, Storm
from tests.engines.backends import settle, using
from tests.fixtures.processes import wait_until
from tests.fixtures.servers import missing

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(django_db_setup):
    if connection.vendor != "postgresql":
        pytest.skip("Hosts that share an engine share a database server: run with --postgres.")
    try:
        server = OpenSearch()
    except ServiceError as error:
        missing(str(error))
    with server:
        yield server


def test_the_shard_limit_has_a_clear_error(
    request, server, transactional_db, tenant, outsider, add
):
    with using("opensearch", request, url=server.url) as index:

        def limit(shards):
            body = {"persistent": {"cluster.max_shards_per_node": shards}}
            index.store.cluster.request("PUT", "/_cluster/settings", body)

        limit(1)
        add({})
        assert sluice.filter_documents(tenant).count == 1
        add({}, tenant=outsider, source=Source.objects.create(tenant=outsider, code="docs"))
        with pytest.raises(Unavailable, match="max_shards_per_node") as raised:
            sluice.filter_documents(outsider)
        assert raised.value.code == "index_limit"
        limit(None)
        assert sluice.filter_documents(outsider).count == 1


class EngineStorm(Storm):
    """Each worker is a host with a folder of its own, and the engine dies once."""

    def __init__(self, *arguments, engine, folders, **options):
        self.engine, self.folders, self.restarts = engine, folders, 0
        super().__init__(*arguments, **options)
        self.blows.insert(4, self.restart_engine)

    def worker(self):
        private = settings.SLUICE | {"INDEX_FOLDER": str(next(self.folders))}
        self.env = {"SLUICE_TEST_SETTINGS": json.dumps(private)}
        return super().worker()

    def restart_engine(self):
        if not self.restarts:
            self.engine.kill()
            self.restarts += 1
            self.engine.start()


def test_nothing_is_lost_when_the_engine_restarts_amid_the_chaos(
    request, server, processes, redis_server, sluice_settings, tmp_path
):
    folders = (tmp_path / f"host{n}" for n in count())
    sluice_settings(**SETTINGS, CATCH_UP_SECONDS=120, INDEX_FOLDER=str(next(folders)))
    with using("opensearch", request, url=server.url) as index:
        storm = EngineStorm(
            processes,
            redis_server,
            seed=2,
            tenants=5,
            documents=300,
            engine=server,
            folders=folders,
        )
        storm.run()
        settle()
        wait_until(lambda: is_ready(index))
        assert storm.restarts == 1
        storm.check()
        assert list(tmp_path.glob("host*/*/*")) == []


def is_ready(index):
    try:
        index.check()
    except Unavailable:
        return False
    return True
