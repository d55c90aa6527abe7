import re

import httpx2
import pytest
from django.utils import timezone

from builder.functions import credentials
from builder.functions.kinds.http.function import HttpFunction
from builder.functions.models import Grant
from tests.support.factories import Chat, publish, statuses, tool_results, work
from tests.support.oauth_server import CLIENT_SECRET
from tests.support.servers import call, calls, say


@pytest.fixture
def link(owner, provider):
    function = HttpFunction(name="me", url=f"{provider.url}/me", auth=provider.auth)
    credentials.store(function, CLIENT_SECRET, owner.pk)
    return publish(owner, functions=[function]).links.create()


def at_provider(chat):
    """Follows the card to the provider, and gives the address that it sends the person back to."""
    away = chat.client.get(re.search(r'href="(/oauth/[^"]+)"', chat.page)[1])
    return httpx2.get(away.url).headers["location"].removeprefix("http://testserver")


@pytest.fixture
def chat(link, model):
    """A visitor who has signed in."""
    chat = Chat.visit(link)
    model.will(calls(("me", {}), ("me", {})), say("Hello"))
    assert statuses(chat.ask()) == ["sign_in", "sign_in"]
    assert "Sign in to 127.0.0.1" in chat.page
    assert chat.client.get(at_provider(chat)).url == f"/c/{chat.conversation}"
    work()
    return chat


@pytest.fixture(autouse=True)
def _host(settings):
    settings.ALLOWED_HOSTS = ["testserver"]


def test_the_run_goes_on_after_signing_in_and_the_token_is_never_seen(chat, model, provider):
    [token] = provider.validator.access
    assert chat.run.status == "done"
    assert tool_results(model) == ['{"you": "[redacted]"}'] * 2
    assert token not in Grant.objects.get().sealed


def test_each_person_signs_in_for_themselves(chat, link, model, provider):
    provider.validator.wants_basic = True
    other = Chat.visit(link)
    model.will(call("me"), say("Hello"))
    assert statuses(other.ask()) == ["sign_in"]
    back = at_provider(other)
    assert chat.client.get(back).status_code == 400
    assert other.client.get(back + "x").status_code == 400
    assert [other.client.get(back).status_code for _ in range(2)] == [302, 400]
    assert Grant.objects.count() == 2


@pytest.mark.parametrize("told_us", [True, False])
def test_an_old_token_is_refreshed_once_for_calls_made_together(chat, model, provider, told_us):
    provider.validator.access.clear()
    if told_us:
        Grant.objects.update(expires_at=timezone.now())
    model.will(calls(*[("me", {})] * 4), say("Hello"))
    assert statuses(chat.ask()) == ["done"] * 4
    assert len(provider.validator.access) == 1


def test_a_revoked_sign_in_is_asked_for_again_and_can_be_refused(chat, model, provider):
    provider.validator.access.clear()
    provider.validator.refresh.clear()
    model.will(call("me"), say("As you wish"))
    assert statuses(chat.ask()) == ["sign_in"]
    assert not Grant.objects.exists()
    refused = re.sub(r"code=\w+", "error=access_denied", at_provider(chat))
    assert "Access was not allowed" in chat.client.get(refused).text
    chat.answer("deny")
    assert "chose not to sign in" in tool_results(model)[-1]


def test_a_token_does_not_go_to_a_new_host_and_signing_out_deletes_it(chat, link, model, api):
    with link.gpt.editing() as spec:
        spec.functions[0].url = api.url
    link.gpt.publish()
    model.will(call("me"))
    assert statuses(chat.ask()) == ["sign_in"]
    assert not api.requests
    chat.client.post(f"{link.path}/you", {"grants": "all"})
    assert not Grant.objects.exists()
