"""The OpenAPI description is whole and true."""

import re

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from drf_spectacular.drainage import GENERATOR_STATS
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from sluice.ingestion.api.openapi import EXAMPLES, description
from sluice.ingestion.tenants import create_key

OPERATIONS = [(path, method) for path, each in description()["paths"].items() for method in each]
CASES = 20
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def test_it_is_valid_and_needs_no_key(client):
    described = client.get("/api/v1/openapi").json()
    schemathesis.openapi.from_dict(described).validate()
    assert described["servers"] == [{"url": "/api/v1"}]
    assert not GENERATOR_STATS  # its warnings, such as of two components with one name


def test_every_route_is_described():
    prefix, routes = get_resolver().namespace_dict["sluice"]
    formats = {
        re.sub(r"%\((\w+)\)s", r"{\1}", routes.reverse_dict[name][0][0][0])
        for name in routes.reverse_dict
        if isinstance(name, str) and name.startswith("api-")
    }
    others = {"/", "/{rest}", "/docs/{name}", "/metrics"}
    assert {each.removeprefix("api/v1") for each in formats} - others == set(description()["paths"])
    names = [description()["paths"][path][method]["operationId"] for path, method in OPERATIONS]
    assert len(set(names)) == len(names)


def test_the_examples_work(api, document):
    found = {description()["paths"][p][m]["operationId"]: (p, m) for p, m in OPERATIONS}
    for name, body in EXAMPLES.items():
        path, method = found[name]
        address = "/api/v1" + path.format(code="manuals", id=document.pk)
        assert getattr(api, method)(address, body).status_code < 300, name


@pytest.mark.slow
@pytest.mark.parametrize("path, method", OPERATIONS)
def test_schemathesis_finds_no_fault(path, method, transactional_db, tenant, document, pair):
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi", get_wsgi_application())
    schema.config.generation.update(with_security_parameters=False)
    operation = schema[path][method]
    key = {"Authorization": f"Bearer {create_key(tenant)[1]}"}
    known = {"code": "docs", "id": str(document.pk)}
    known = {name: value for name, value in known.items() if f"{{{name}}}" in path}
    cases = st.one_of(
        *(operation.as_strategy(mode, path_parameters=known) for mode in GenerationMode),
        operation.as_strategy(),
    )

    @given(cases)
    @settings(
        max_examples=CASES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def run(case):
        # In a form, a number where text belongs is sent as text, and is rightly accepted.
        strict = [checks.negative_data_rejection] * (case.media_type != "multipart/form-data")
        case.call_and_validate(headers=key, checks=CHECKS + strict)

    run()


@pytest.mark.slow
def test_a_request_is_tried_on_the_docs_page(page, tenant):
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.goto("/api/v1/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(create_key(tenant)[1])
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).click()
    page.get_by_text("Count the documents in each state").click()
    with page.expect_response("**/api/v1/queue") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.json()["waiting"] == 0
    assert problems == []
