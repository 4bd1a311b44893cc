"""Keys, logged-in users and request limits."""

import time

import pytest
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from redis import Redis
from rest_framework.test import APIClient

from sluice.ingestion.api import throttling
from sluice.ingestion.api.access import Access
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import create_key, revoke_key

QUEUE = "/api/v1/queue"
SOURCES = "/api/v1/sources"


def test_a_key_works_until_it_is_revoked(client, tenant):
    key, secret = create_key(tenant)
    assert client.get(QUEUE, headers={"Authorization": f"bearer  {secret} "}).status_code == 200
    revoke_key(key)
    response = client.get(QUEUE, headers={"Authorization": f"Bearer {secret}"})
    assert (response.status_code, response.json()["code"]) == (401, "invalid_key")
    assert response["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Basic YTpi", "Bearer é\0", "Bearer " + "x" * 9999]
)
def test_a_bad_header_is_unauthenticated(client, db, header):
    assert client.get(QUEUE, headers={"Authorization": header}).status_code == 401


def test_a_login_alone_gives_no_access(admin_client):
    assert admin_client.get(QUEUE).status_code == 401


def access_of(request):
    return {
        "reader": Access(tenant="acme", scope=Scope(sources=["docs"])),
        "writer": Access(tenant="acme", role="operator"),
        "orphan": Access(tenant="gone"),
    }.get(request.user.username)


@pytest.fixture
def login(sluice_settings, source):
    sluice_settings(USER_ACCESS=f"{__name__}.access_of")

    def client(name, **options):
        made = APIClient(**options)
        made.force_login(User.objects.create(username=name))
        return made

    return client


def test_the_host_maps_a_user_to_a_tenant_role_and_scope(login):
    reader = login("reader")
    assert login("writer").post(SOURCES, {"code": "notes"}).status_code == 201
    assert [each["code"] for each in reader.get(SOURCES).json()["results"]] == ["docs"]
    assert reader.post(SOURCES, {"code": "a"}).json()["code"] == "read_only"
    assert login("stranger").get(SOURCES).status_code == 403
    assert login("orphan").get(SOURCES).status_code == 403
    assert APIClient().get(SOURCES).status_code == 401


def test_a_user_needs_a_csrf_token_and_a_key_does_not(login, tenant):
    writer = login("writer", enforce_csrf_checks=True)
    assert writer.post(SOURCES, {"code": "a"}).json()["code"] == "csrf_failed"
    key = {"Authorization": f"Bearer {create_key(tenant)[1]}"}
    assert writer.post(SOURCES, {"code": "a"}, headers=key).status_code == 201
    writer.cookies["csrftoken"] = token = "t" * 32
    assert writer.post(SOURCES, {"code": "b"}, headers={"X-CSRFToken": token}).status_code == 201
    form = {"file": ContentFile(b"a", "a.txt"), "csrfmiddlewaretoken": token}
    assert writer.post(f"{SOURCES}/b/documents", form, format="multipart").status_code == 202


def statuses(client, count):
    return [client.get(QUEUE).status_code for _ in range(count)]


def test_each_key_has_its_own_limit_in_redis(api_for, tenant, redis_url, sluice_settings):
    sluice_settings(REQUESTS_PER_MINUTE=1)
    limited = api_for(tenant, requests_per_minute=3)
    assert limited.get(QUEUE)["RateLimit-Remaining"] == "2"
    throttling._here.clear()  # as in another process
    assert statuses(limited, 3) == [200, 200, 429]
    refused = limited.get(QUEUE)
    assert refused.json()["code"] == "rate_limited"
    assert 1 <= int(refused["Retry-After"]) <= 60

    with Redis.from_url(redis_url) as redis:
        [counter] = redis.keys("sluice:requests:*")
        assert redis.ttl(counter) > 0
        redis.delete(counter)
    assert statuses(limited, 1) == [200]
    assert statuses(api_for(tenant), 2) == [200, 429]


def test_without_redis_a_process_counts_for_itself(api_for, tenant, monkeypatch):
    limited = api_for(tenant, requests_per_minute=2)
    assert statuses(limited, 3) == [200, 200, 429]
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert statuses(limited, 1) == [200]
