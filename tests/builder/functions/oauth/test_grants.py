"""Whose a sign-in is, and how its tokens are kept fresh."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from builder.accounts.models import ApiKey, Asker
from builder.functions.caller import FunctionCaller
from builder.functions.models import Grant, SignInAttempt
from builder.functions.oauth import attempts
from builder.gpts.models import GPT
from builder.lib import outbound
from runs.engine import sign_in_tickets
from runs.engine.models import Step
from tests.support.api_client import KeyClient
from tests.support.factories import work
from tests.support.oauth_server import way_back
from tests.support.servers import HANG_UP, Reply, call


@pytest.fixture
def person(visitor):
    """A visitor who has signed in, and whose token has since expired."""
    person = visitor()
    person.sign_in()
    Grant.objects.update(expires_at=timezone.now())
    return person


def credential():
    """The token for the one grant, fetched as a worker would."""
    with closing(connection):
        gpt = GPT.objects.get()
        asker = Asker(visitor=Grant.objects.get().visitor)
        return FunctionCaller.of(gpt.spec.functions[0], gpt.owner_id, asker).oauth.credential()


def test_each_persons_token_serves_that_person(visitor):
    people = [visitor(), visitor()]
    for person in people:
        person.sign_in()
    assert [person.ask() for person in people] == ["Person 1", "Person 2"]


def test_a_token_does_not_go_to_another_server_on_the_same_host(person, hosted):
    gpt = GPT.objects.get()
    with gpt.editing() as spec:
        spec.functions[0].url = f"{hosted.url}/other"
    gpt.publish()
    assert person.ask() == "sign_in"


def test_a_state_is_good_once_and_only_in_the_browser_that_began(visitor, issuer):
    sender, other = visitor(), visitor()
    other.sent_with()
    back = way_back(sender.browser, sender.card())
    assert other.browser.get(back).status_code == 400
    assert not issuer.sent_to("/token")
    assert [sender.browser.get(back).status_code for _ in range(2)] == [302, 400]
    assert len(issuer.sent_to("/token")) == 1


def test_a_state_is_used_up_by_a_failure_too(visitor, issuer):
    person = visitor()
    back = way_back(person.browser, person.card())
    person.browser.get(back.replace("code=", "error="))
    assert "was used" in person.browser.get(back).text


def test_a_state_expires(visitor):
    person = visitor()
    back = way_back(person.browser, person.card())
    SignInAttempt.objects.update(created_at=timezone.now() - attempts.LIFE)
    assert "has expired" in person.browser.get(back).text


def test_pressing_sign_in_again_and_again_stores_little(visitor):
    person = visitor()
    card = person.card()
    addresses = {person.browser.get(card).url for _ in range(12)}
    assert len(addresses) == 12
    assert SignInAttempt.objects.count() == attempts.MAX_FOR_ONE_TARGET


def test_an_address_from_the_api_warns_and_its_way_back_cannot_be_forwarded(visitor, owner, model):
    model.will(call("who"))
    program = KeyClient(ApiKey.objects.issue(owner))
    program.send("responses", model=GPT.objects.get().pk, input="Who?", background=True)
    work()
    address = sign_in_tickets.url_for(Step.objects.get(status="sign_in"))
    address = address[address.index("/oauth/") :]
    browser = Client()
    assert "lets them use your account" in browser.get(address).text
    back = way_back(browser, address)
    assert Client().get(back).status_code == 400
    assert browser.get(back).status_code == 302


def test_a_refresh_needs_only_what_was_stored(person, hosted, issuer):
    issuer.requests.clear()
    hosted.requests.clear()
    credential()
    assert [request.path for request in issuer.requests + hosted.requests] == ["/token"]
    assert Grant.objects.get().expires_at > timezone.now() + timedelta(minutes=59)


def test_workers_that_refresh_at_once_send_the_refresh_token_once(person, issuer):
    def slowly(request):
        time.sleep(0.3)
        return issuer.token(request)

    issuer.routes["/token"] = slowly
    with ThreadPoolExecutor(6) as workers:
        futures = [workers.submit(credential) for _ in range(6)]
    assert len({future.result().headers["Authorization"] for future in futures}) == 1
    assert len(issuer.sent_to("/token")) == 2
    assert person.ask() == "Person 1"


def test_a_refresh_that_another_process_began_is_waited_for_until_its_lease_ends(person, issuer):
    lease_end = timezone.now() + timedelta(seconds=0.5)
    Grant.objects.update(refreshing_until=lease_end)
    credential()
    assert timezone.now() >= lease_end
    assert person.ask() == "Person 1"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"", 503),
        Reply(b"", 429),
        Reply({"error": "temporarily_unavailable"}, 400),
        HANG_UP,
        "too late",
    ],
)
def test_an_outage_deletes_nothing(person, issuer, monkeypatch, reply):
    over = threading.Event()
    issuer.routes["/token"] = reply
    with monkeypatch.context() as patch:
        if reply == "too late":
            patch.setattr(outbound, "TIMEOUT_SECONDS", 0.2)
            issuer.routes["/token"] = Reply((over,))
        assert person.ask() not in ("sign_in", "Person 1")
    over.set()
    issuer.routes["/token"] = issuer.token
    assert person.ask() == "Person 1"


def test_signing_out_during_a_refresh_holds(person, issuer):
    def after_signing_out(request):
        with closing(connection):
            Grant.objects.all().delete()
        return issuer.token(request)

    issuer.routes["/token"] = after_signing_out
    credential()
    assert not Grant.objects.exists()
