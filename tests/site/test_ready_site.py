import pytest


def test_the_root_leads_to_the_dashboard(client):
    assert client.get("/").headers["Location"] == "/sources/dashboard"


@pytest.mark.parametrize(("superuser", "status"), [(True, 200), (False, 403)])
def test_rq_pages_are_for_superusers(client, django_user_model, redis_url, superuser, status):
    user = django_user_model.objects.create(username="u", is_staff=True, is_superuser=superuser)
    client.force_login(user)
    assert client.get("/django-rq/").status_code == status
    assert client.get("/django-rq/queues/0/").status_code == status
    assert client.get("/admin/django_rq/dashboard/").status_code == 404
