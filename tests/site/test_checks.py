import sys
from copy import deepcopy

import pytest
from django.contrib.admin import AdminSite
from django.core.checks import run_checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from sluice.ingestion.checks import keys

urlpatterns = []
unrouted_site = AdminSite(name="unrouted")


def messages():
    return run_checks(tags=["sluice"])


def only_message():
    [message] = messages()
    return message.id, f"{message.msg} {message.hint}"


def test_a_right_set_up_passes():
    assert run_checks() == []


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"EMBEDER": None}, "E001", "Did you mean 'EMBEDDER'?"),
        ({"inline": True}, "E001", "Did you mean 'INLINE'?"),
        ({"COLOUR": 1}, "E001", "They are EMBEDDER, INDEX"),
        ({"INLINE": "false"}, "E002", "must be True or False"),
        ({"MAX_TRIES": "5"}, "E002", "leave it out to get 5"),
        ({"MAX_FILE_BYTES": -1}, "E002", "isn't negative"),
        ({"EMBEDDER": "onnx"}, "E002", "must be a dict or None"),
        ({"FOLDER_ROOTS": "/srv"}, "E002", "a list whose values are text or a path"),
        ({"USER_ACCESS": "shop.nothing"}, "E003", "'shop.nothing'"),
        ({"PARSERS": ["shop.Parser"]}, "E003", "'shop.Parser'"),
        ({"INDEX": {"backend": "local"}}, "E004", "must have 'BACKEND'"),
        ({"EMBEDDER": {"BACKEND": "onxx"}}, "E004", "'onnx', 'openai'"),
        ({"EMBEDDER": {"BACKEND": "onnx", "OPTIONS": {"modle": "m"}}}, "E004", "modle"),
        ({"INDEX": {"BACKEND": "lokal"}}, "E004", "lokal"),
        ({"FILTER_MODEL": {"BACKEND": "openai"}}, "E004", "'model'"),
        ({"LANGUAGE": "klingon"}, "E004", "such as 'english'"),
        ({"INDEX_FOLDER": f"{__file__}/index"}, "W006", "cannot write"),
        ({"FOLDER_ROOTS": [__file__]}, "W006", "not a folder"),
        ({"STORAGE": "documents"}, "E016", "choose one of 'default'"),
        ({"ADMIN_SITE": f"{__name__}.unrouted_site"}, "W019", "SLUICE['ADMIN_SITE']"),
    ],
)
def test_a_wrong_key_is_named_with_its_fix(sluice_settings, change, code, words):
    sluice_settings(**change)
    found, text = only_message()
    assert found == f"sluice.{code}"
    assert words in text


@pytest.mark.parametrize(
    ("name", "value", "code", "words"),
    [
        ("SLUICE", [], "E001", "must be a dict"),
        ("RQ_QUEUES", {"sluice": {"URL": "unix:///a"}}, "E011", "lacks 'sluice-priority'"),
        (
            "RQ_QUEUES",
            {"sluice": {"URL": "unix:///a"}, "sluice-priority": {"URL": "unix:///b"}},
            "E012",
            "same connection",
        ),
        ("USE_TZ", False, "W015", "USE_TZ"),
        ("MEDIA_ROOT", "", "W017", "MEDIA_ROOT"),
        ("ROOT_URLCONF", __name__, "W018", "include('sluice.urls')"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(settings, name, value, code, words):
    setattr(settings, name, value)
    found, text = only_message()
    assert found == f"sluice.{code}"
    assert words in text


@pytest.mark.parametrize("app", ["django_rq", "rest_framework", "sluice.metadata"])
def test_a_missing_app_is_named(settings, app):
    settings.INSTALLED_APPS = [each for each in settings.INSTALLED_APPS if each != app]
    assert only_message() == (
        "sluice.E010",
        f"Sluice needs the app {app!r}. Add it to INSTALLED_APPS.",
    )


def test_an_admin_site_that_cannot_be_imported_is_named(sluice_settings):
    sluice_settings(ADMIN_SITE="shop.nothing")
    with pytest.raises(ImproperlyConfigured, match="ADMIN_SITE"):
        messages()


def test_inline_needs_no_queues(settings, sluice_settings):
    settings.RQ_QUEUES = {}
    sluice_settings(INLINE=True)
    assert messages() == []


def test_a_missing_extra_is_named(sluice_settings, monkeypatch):
    monkeypatch.setitem(sys.modules, keys.EXTRAS["onnx"], None)
    sluice_settings(EMBEDDER={"BACKEND": "onnx"})
    found, text = only_message()
    assert found == "sluice.W005"
    assert "its 'onnx' extra, or set it to None" in text


@pytest.mark.parametrize("option", ["init_command", "transaction_mode"])
def test_sqlite_must_suit_several_processes(monkeypatch, option):
    options = deepcopy(connection.settings_dict["OPTIONS"])
    del options[option]
    monkeypatch.setitem(connection.settings_dict, "OPTIONS", options)
    found, text = only_message()
    assert found == "sluice.W014"
    assert "'transaction_mode': 'IMMEDIATE'" in text


def test_a_strict_isolation_level_is_refused(monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "isolation_level", 3)
    assert only_message()[0] == "sluice.E020"


def test_users_in_another_database_are_refused(settings):
    class Router:
        def db_for_write(self, model, **hints):
            return "people" if model._meta.app_label == "auth" else None

    settings.DATABASE_ROUTERS = [Router()]
    assert only_message()[0] == "sluice.E021"


def test_another_database_is_refused(monkeypatch):
    monkeypatch.setattr(connection, "vendor", "mysql")
    assert only_message()[0] == "sluice.E013"
