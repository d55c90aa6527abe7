"""The client that a function has at its sign-in server."""

import re
import time

import httpx2
import pytest
from django.utils import timezone

from builder.functions.models import Grant, Registration
from builder.gpts.models import GPT
from tests.support.factories import tool_results, work
from tests.support.hosted_mcp import serve_with_sdk
from tests.support.oauth_server import way_back, way_out
from tests.support.servers import Reply

POST, BASIC = "client_secret_post", "client_secret_basic"


def expire_tokens():
    Grant.objects.update(expires_at=timezone.now())


def test_one_client_serves_everyone_and_its_secret_is_encrypted(visitor, issuer):
    assert [visitor().sign_in() for _ in range(2)] == ["Person 1", "Person 2"]
    [client] = issuer.clients.values()
    assert client["client_secret"] not in str(Registration.objects.values())


@pytest.mark.parametrize("is_forgotten", [True, False])
def test_a_person_who_starts_again_has_the_client_checked(visitor, issuer, is_forgotten):
    visitor().sign_in()
    if is_forgotten:
        issuer.clients.clear()
    person = visitor()
    person.sent_with()
    assert person.sign_in() == "Person 2"
    assert len(issuer.sent_to("/register")) == 1 + is_forgotten


def test_a_card_that_was_answered_in_another_tab_leads_back_to_the_conversation(visitor):
    person = visitor()
    card = person.card()
    first, second = way_back(person.browser, card), way_back(person.browser, card)
    for address in (first, second, card):
        assert person.browser.get(address).url == f"/c/{person.chat.conversation}"
    assert Grant.objects.count() == 1


def test_a_typed_client_is_used_first(connect, hosted, issuer):
    issuer.add_client("shop", "s3cret")
    issuer.metadata["registration_endpoint"] = f"{issuer.url}/register"
    assert connect(hosted.address, client_id="shop", secret="s3cret")().sign_in() == "Person 1"
    assert not issuer.sent_to("/register")


def test_a_refusal_to_register_is_shown(visitor, issuer):
    issuer.routes["/register"] = Reply({"error_description": "Partners only."}, 403)
    assert "Partners only. If you can register" in visitor().refusal()


@pytest.mark.parametrize(
    ("offered", "imposed"),
    [([POST], None), ([BASIC], None), (["none"], None), (None, None), ([POST, BASIC], BASIC)],
)
def test_a_registered_secret_goes_as_the_server_says(visitor, issuer, offered, imposed):
    issuer.metadata["token_endpoint_auth_methods_supported"] = offered
    if imposed:
        issuer.imposed["token_endpoint_auth_method"] = imposed
    person = visitor()
    person.sign_in()
    expire_tokens()
    assert person.ask() == "Person 1"
    assert len(issuer.sent_to("/token")) == 2


@pytest.mark.parametrize(
    ("offered", "method", "tries"),
    [([BASIC], BASIC, 1), ([POST, BASIC], BASIC, 2), (None, POST, 2), (["none"], "none", 1)],
)
def test_a_typed_secret_goes_in_a_way_that_the_server_offers(
    connect, hosted, issuer, offered, method, tries
):
    issuer.metadata["token_endpoint_auth_methods_supported"] = offered
    issuer.add_client("shop", None if method == "none" else "s3 cret:+", method)
    assert connect(hosted.address, client_id="shop", secret="s3 cret:+")().sign_in() == "Person 1"
    assert len(issuer.sent_to("/token")) == tries


# Registering again


def test_a_client_that_was_forgotten_by_a_refresh_is_registered_again(visitor, issuer):
    person = visitor()
    person.sign_in()
    issuer.clients.clear()
    expire_tokens()
    assert person.sign_in() == "Person 2"
    assert Registration.objects.count() == 1


@pytest.mark.parametrize("told_in", ["the answer", "the exchange"])
def test_a_client_that_was_forgotten_during_a_sign_in_is_registered_again(visitor, issuer, told_in):
    person = visitor()
    back = way_back(person.browser, person.card())
    issuer.clients.clear()
    if told_in == "the answer":
        back = re.sub(r"code=\w+", "error=invalid_client", back)
    assert "invalid_client" in person.browser.get(back).text
    assert person.sign_in() == "Person 2"


@pytest.mark.parametrize(("seconds", "clients"), [(None, 1), (86400, 1), (-1, 2)])
def test_a_client_whose_secret_has_expired_is_registered_again(visitor, issuer, seconds, clients):
    issuer.imposed["client_secret_expires_at"] = int(time.time()) + seconds if seconds else 0
    visitor().sent_with()
    visitor().sent_with()
    assert len(issuer.clients) == clients


def test_a_new_address_of_ours_gets_a_new_client_and_signs_nobody_out(visitor, issuer, settings):
    earlier = visitor()
    earlier.sign_in()
    settings.PUBLIC_URL = "http://127.0.0.1:8000"
    later = visitor()
    assert way_back(later.browser, later.card()).startswith(f"{settings.PUBLIC_URL}/oauth/callback")
    assert len(issuer.clients) == 2
    expire_tokens()
    assert earlier.ask() == "Person 1"


def test_removing_the_gpt_deletes_its_clients(visitor, client):
    visitor().sign_in()
    client.post(f"/gpts/{GPT.objects.get().pk}/delete")
    assert not Registration.objects.exists()


# A new issuer


def test_a_new_issuer_means_a_new_client_and_a_new_sign_in(visitor, hosted, issuer, other_issuer):
    person = visitor()
    person.sign_in()
    visitor().sign_in()
    [client] = issuer.clients.values()
    old_secrets = [client["client_id"], client["client_secret"][:16], *issuer.refresh]
    hosted.trust(other_issuer)
    assert person.sign_in() == "Person 1"
    assert not any(secret in str(other_issuer.requests) for secret in old_secrets)
    assert Grant.objects.get().registration.issuer == other_issuer.url


def test_a_second_issuer_in_the_list_changes_nothing(visitor, hosted, other_issuer):
    visitor().sign_in()
    hosted.about["authorization_servers"].insert(0, other_issuer.url)
    assert visitor().sign_in() == "Person 2"
    assert not other_issuer.requests


def test_a_typed_secret_is_not_sent_to_a_new_issuer(connect, hosted, issuer, other_issuer):
    issuer.add_client("shop", "s3cret")
    person = connect(hosted.address, client_id="shop", secret="s3cret")()
    person.sign_in()
    hosted.trust(other_issuer)
    assert "from elsewhere" in person.refusal()
    assert "s3cret" not in str(other_issuer.requests)


def test_a_code_goes_to_the_issuer_that_the_person_was_sent_to(visitor, hosted, other_issuer):
    person = visitor()
    back = way_back(person.browser, person.card())
    hosted.trust(other_issuer)
    visitor().sent_with()
    assert "changed meanwhile" in person.browser.get(back).text
    assert not other_issuer.sent_to("/token")


def test_a_server_made_with_the_official_sdk_registers_signs_in_and_refreshes(connect, asgi, model):
    url, accounts = serve_with_sdk(asgi)
    person = connect(url)()
    login = httpx2.get(way_out(person.browser, person.card())).next_request.url
    back = httpx2.get(login.copy_add_param("name", "Ann")).headers["location"]
    person.browser.get(back.removeprefix("http://testserver"))
    work()
    assert tool_results(model) == ["This is Ann"]
    accounts.access.clear()
    assert person.ask() == "This is Ann"
    accounts.clients.clear()
    expire_tokens()
    person.sent_with()
    assert len(accounts.clients) == 1
