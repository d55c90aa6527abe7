"""What a published version sends, whatever is done to the draft's authentication."""

import pytest

from builder.accounts.models import Secret
from builder.functions import credentials
from builder.gpts import drafts
from builder.gpts.models import GPT
from tests.support.factories import Chat, publish
from tests.support.function_form import FunctionDialog, form
from tests.support.servers import call, say

KEPT = "keeps its own authentication until you publish"
OAUTH = {
    "auth-kind": "oauth",
    "auth-client_id": "one",
    "auth-authorization_url": "https://id.example/authorize",
    "auth-token_url": "https://id.example/token",
}


@pytest.fixture
def gpt(client, owner, api):
    gpt = publish(owner)
    data = form(url=api.url, secret_header="X-Key", secret="first-key")
    client.post(f"/gpts/{gpt.pk}/functions/new", data)
    gpt.publish()
    return gpt


def secrets(gpt):
    """The secret of each version that has the function, and last the draft's."""
    gpt = GPT.objects.get(pk=gpt.pk)
    specs = [*(version.spec for version in gpt.versions.order_by("number")), gpt.spec]
    return [credentials.reveal(each, gpt.owner_id) for spec in specs for each in spec.functions]


@pytest.mark.parametrize(
    "change",
    [
        {"auth-kind": "bearer"},
        {"auth-kind": "query"},
        {"auth-kind": "none"},
        {"auth-name": "X-Other"},
        {"function-url": "https://other.example"},
        {"auth-everywhere": "false"},
        OAUTH,
    ],
)
def test_the_published_version_keeps_its_key(client, model, api, gpt, change):
    assert KEPT in FunctionDialog(client, gpt).save(change | {"auth-secret": "second-key"})
    model.will(call("order"), say("Done"))
    Chat.own(client, gpt).ask()
    assert api.requests[0].headers["x-key"] == "first-key"


def test_a_kind_and_its_key_may_change_in_two_saves(client, gpt):
    FunctionDialog(client, gpt).save({"auth-kind": "bearer"})
    assert secrets(gpt) == ["first-key", "first-key"]
    dialog = FunctionDialog(client, gpt)
    assert "auth-everywhere" not in dialog.page
    dialog.save({"auth-secret": "second-key"})
    assert secrets(gpt) == ["first-key", "second-key"]
    assert Secret.objects.count() == 2


def test_a_leaked_key_is_replaced_in_every_version_at_once(client, gpt):
    FunctionDialog(client, gpt).save({"function-description": "Newer"})
    gpt.publish()
    page = FunctionDialog(client, gpt).save({"auth-secret": "second-key"})
    assert "now use the new one" in page
    assert KEPT not in page
    assert secrets(gpt) == ["second-key"] * 3
    assert not GPT.objects.get().has_unpublished_changes


def test_an_older_version_of_another_kind_keeps_its_own(client, gpt):
    FunctionDialog(client, gpt).save({"auth-kind": "bearer"})
    gpt.publish()
    FunctionDialog(client, gpt).save({"auth-secret": "second-key"})
    assert secrets(gpt) == ["first-key", "second-key", "second-key"]


def test_another_oauth_client_has_a_secret_of_its_own(client, gpt):
    FunctionDialog(client, gpt).save(OAUTH | {"auth-secret": "of-one"})
    gpt.publish()
    FunctionDialog(client, gpt).save({"auth-client_id": "two", "auth-secret": "of-two"})
    assert secrets(gpt) == ["first-key", "of-one", "of-two"]


def test_removing_and_restoring_keep_each_versions_key(client, gpt):
    first = gpt.published
    FunctionDialog(client, gpt).save({"auth-kind": "bearer", "auth-secret": "second-key"})
    gpt.publish()
    client.post(f"{FunctionDialog(client, gpt).url}/remove")
    drafts.restore(gpt, first)
    assert secrets(gpt) == ["first-key", "second-key", "first-key"]
    assert KEPT in FunctionDialog(client, gpt).save({"auth-secret": "third-key"})
    assert secrets(gpt) == ["third-key", "second-key", "third-key"]


def test_a_secret_that_no_version_has_is_replaced_where_it_is(client, gpt):
    FunctionDialog(client, gpt).save({"auth-kind": "bearer"})
    waiting = GPT.objects.get().spec.functions[0]
    FunctionDialog(client, gpt).save({"auth-secret": "second-key"})
    assert credentials.reveal(waiting, gpt.owner_id) == "second-key"
