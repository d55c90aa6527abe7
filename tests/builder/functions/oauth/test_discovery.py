"""Finding where people sign in to an MCP server, and what to ask for there."""

import re

import pytest
from django.utils import timezone

from builder.functions.models import Grant
from builder.lib import addresses
from tests.support.hosted_mcp import ISSUER_METADATA, RESOURCE_METADATA, HostedMcp
from tests.support.oauth_server import way_back
from tests.support.servers import Reply

ENDPOINTS = ["authorization_endpoint", "token_endpoint", "registration_endpoint"]


def allow_only(settings, *servers):
    settings.PRIVATE_HOSTS = [server.url.removeprefix("http://") for server in servers]


def test_an_address_is_all_that_is_needed(visitor):
    assert visitor().sign_in() == "Person 1"


# Where the metadata is


@pytest.mark.parametrize("first", range(3))
def test_the_401_comes_first_then_the_path_then_the_root(visitor, hosted, first):
    places = ["/about", f"{RESOURCE_METADATA}/mcp", RESOURCE_METADATA]
    hosted.challenge = f'Basic realm="a, b", Bearer Resource_Metadata="{hosted.url}/about"'
    del hosted.routes[places[1]]
    hosted.routes[places[first]] = Reply(hosted.about)
    for later in places[first + 1 :]:
        hosted.routes[later] = Reply(hosted.about | {"resource": f"{hosted.url}/other"})
    assert visitor().sign_in() == "Person 1"


def test_a_401_need_not_name_the_metadata_and_a_web_page_is_not_taken_for_it(visitor, hosted):
    hosted.challenge = "Bearer"
    hosted.routes[f"{RESOURCE_METADATA}/mcp"] = Reply(b"<html>Welcome</html>")
    hosted.routes[RESOURCE_METADATA] = Reply(b"", 308, {"Location": "/about"})
    hosted.routes["/about"] = Reply(hosted.about)
    assert visitor().sign_in() == "Person 1"


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("/", ISSUER_METADATA),
        ("", "/.well-known/openid-configuration"),
        ("/shop", f"{ISSUER_METADATA}/shop"),
        ("/shop", "/.well-known/openid-configuration/shop"),
        ("/shop/", "/shop/.well-known/openid-configuration"),
    ],
)
def test_the_issuer_may_have_a_path_and_either_form_of_metadata(
    visitor, hosted, issuer, path, place
):
    hosted.about["authorization_servers"] = [issuer.url + path]
    issuer.metadata["issuer"] += path
    issuer.routes[place] = issuer.routes.pop(ISSUER_METADATA)
    assert visitor().sign_in() == "Person 1"


def test_an_older_server_is_its_own_issuer(visitor, hosted, issuer):
    hosted.challenge, hosted.needs = "Bearer", set()
    del hosted.routes[f"{RESOURCE_METADATA}/mcp"]
    hosted.routes[ISSUER_METADATA] = Reply(issuer.metadata | {"issuer": hosted.url})
    assert visitor().sign_in() == "Person 1"


def test_an_outage_is_not_taken_for_missing_metadata(visitor, hosted):
    hosted.routes[f"{RESOURCE_METADATA}/mcp"] = Reply(b"", 503)
    assert "Try again later" in visitor().refusal()


@pytest.mark.parametrize("value", [None, 7, [], [7], {"a": 1}, "\0\ud800", ["http://["]])
@pytest.mark.parametrize("key", ["resource", "authorization_servers", "issuer", "token_endpoint"])
def test_malformed_metadata_is_refused_on_a_page(visitor, hosted, issuer, key, value):
    (hosted.about if key in hosted.about else issuer.metadata)[key] = value
    assert "The sign-in did not work" in visitor().refusal()


# Which addresses are used


@pytest.mark.parametrize("named_by", ["401", "redirect", "resource", *ENDPOINTS])
def test_a_private_address_is_not_used(visitor, hosted, issuer, api, settings, named_by):
    allow_only(settings, hosted, issuer)
    if named_by == "401":
        hosted.challenge = f'Bearer resource_metadata="{api.url}"'
    elif named_by == "redirect":
        issuer.routes[ISSUER_METADATA] = Reply(b"", 302, {"Location": api.url})
    elif named_by == "resource":
        hosted.about["authorization_servers"] = [api.url]
    else:
        issuer.metadata[named_by] = api.url
    assert "private address" in visitor().refusal()
    assert not api.requests


@pytest.mark.parametrize("page", ["javascript:alert(1)", "//127.0.0.1/in", "http://127.0.0.1\\a/"])
def test_the_sign_in_page_must_be_a_web_address(visitor, issuer, page):
    issuer.metadata["authorization_endpoint"] = page
    assert "not a web address" in visitor().refusal()


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_plain_http_needs_an_admins_leave(
    visitor, hosted, issuer, api, settings, monkeypatch, endpoint
):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    allow_only(settings, hosted, issuer)
    issuer.metadata[endpoint] = api.url
    assert "does not use HTTPS" in visitor().refusal()
    assert not api.requests


def test_https_needs_no_leave(visitor, hosted, issuer, api, settings, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    allow_only(settings, hosted, issuer)
    page = issuer.metadata["authorization_endpoint"] = api.url.replace("http", "https")
    person = visitor()
    assert person.browser.get(person.card()).url.startswith(page)


@pytest.mark.parametrize(("is_public", "why"), [(False, "private address"), (True, "HTTPS")])
def test_the_token_address_is_checked_again_at_a_refresh(
    visitor, hosted, issuer, settings, monkeypatch, is_public, why
):
    person = visitor()
    person.sign_in()
    monkeypatch.setattr(addresses, "is_public", lambda address: is_public)
    allow_only(settings, hosted)
    Grant.objects.update(expires_at=timezone.now())
    assert why in person.ask()
    assert len(issuer.sent_to("/token")) == 1


# Who the servers are


@pytest.mark.parametrize("claim", ["{other}/mcp", "{own}/other", "{own}/m", "{own}/mcp/deeper"])
def test_a_resource_that_does_not_cover_the_address_is_refused(visitor, hosted, issuer, claim):
    hosted.about["resource"] = claim.format(own=hosted.url, other=issuer.url)
    assert "not the address that was entered" in visitor().refusal()
    assert not issuer.requests


def test_an_issuer_that_takes_anothers_name_is_refused(visitor, issuer, other_issuer):
    issuer.metadata["issuer"] = other_issuer.url
    assert "so it was not used" in visitor().refusal()


@pytest.mark.parametrize(("iss", "status"), [(r"\g<0>", 302), ("", 400), (r"\g<0>%2F", 400)])
def test_the_answer_must_name_the_issuer_that_promised_to(visitor, issuer, iss, status):
    issuer.metadata["authorization_response_iss_parameter_supported"] = True
    person = visitor()
    back = re.sub("&iss=.*", iss, way_back(person.browser, person.card()))
    assert person.browser.get(back).status_code == status
    assert bool(issuer.sent_to("/token")) == (status == 302)


@pytest.mark.parametrize("methods", [None, ["plain"]])
def test_an_issuer_without_pkce_is_refused(visitor, issuer, methods):
    issuer.metadata["code_challenge_methods_supported"] = methods
    assert "PKCE" in visitor().refusal()


# The resource


@pytest.mark.parametrize(
    ("path", "published"), [("", ""), ("", "/"), ("/mcp", ""), ("/mcp", "/mcp/"), ("/mcp/", "/mcp")]
)
def test_the_resource_is_sent_exactly_as_published(connect, issuer, path, published):
    with HostedMcp(issuer, path) as hosted:
        issuer.resource = hosted.about["resource"] = hosted.url + published
        person = connect(hosted.address)()
        assert person.sign_in() == "Person 1"
        Grant.objects.update(expires_at=timezone.now())
        assert person.ask() == "Person 1"


def test_an_issuer_like_entra_works_with_a_typed_client_and_no_resource(connect, hosted, issuer):
    issuer.add_client("shop", "s3cret")
    issuer.resource = None
    hosted.about["authorization_servers"] = [f"{issuer.url}/organizations/v2.0"]
    issuer.metadata["issuer"] = issuer.url + "/{tenantid}/v2.0"
    del issuer.metadata["code_challenge_methods_supported"]
    place = "/organizations/v2.0/.well-known/openid-configuration"
    issuer.routes[place] = issuer.routes.pop(ISSUER_METADATA)
    client = {"client_id": "shop", "secret": "s3cret"}
    assert "invalid_target" in connect(hosted.address, **client)().come_back().text
    person = connect(hosted.address, **client, omit_resource=True)()
    assert person.sign_in() == "Person 1"
    Grant.objects.update(expires_at=timezone.now())
    assert person.ask() == "Person 1"


# The scope


@pytest.mark.parametrize(
    ("typed", "in_401", "in_metadata", "also_known", "asked"),
    [
        ("", "", ["orders"], ["openid"], "orders"),
        ("", "refunds", ["orders"], [], "refunds"),
        ("orders refunds", "refunds", ["orders"], ["offline_access"], "orders refunds"),
        ("", "", None, ["offline_access"], None),
        ("", "", ["orders"], ["offline_access"], "orders offline_access"),
        ("", "", ["openid", "orders", "offline_access"], [], "orders"),
    ],
)
def test_the_scope_is_the_builders_else_the_401s_else_the_resources(
    connect, hosted, issuer, typed, in_401, in_metadata, also_known, asked
):
    hosted.challenge += f', scope="{in_401}"'
    hosted.about["scopes_supported"], hosted.needs = in_metadata, set()
    issuer.metadata["scopes_supported"] += also_known
    person = connect(hosted.address, scope=typed)()
    assert person.sent_with().get("scope") == asked
    assert person.sign_in() == "Person 1"


def test_a_call_that_needs_more_scope_names_it(visitor, hosted):
    person = visitor()
    person.sign_in()
    hosted.needs.add("refunds")
    assert "“orders refunds”" in person.ask()
