"""What a request's fields make of its run, where that needs this server's own settings."""

import pytest

from builder.accounts.models import ApiKey, User
from builder.functions.models import Services
from builder.gpts.models import GPT
from builder.providers.models import Model
from runs.api import completion_runs
from runs.api.auth import ApiCaller
from runs.api.bodies.completions import NewCompletion
from runs.engine.models import Run
from tests.support.api_client import HELLO, KeyClient
from tests.support.factories import offered_tools, publish, work
from tests.support.servers import say

LISBON = {"city": "Lisbon", "country": "PT"}


@pytest.fixture
def keyed(owner, model):
    return KeyClient(ApiKey.objects.issue(owner))


@pytest.fixture
def searchable(api, owner):
    Services.objects.update_or_create(pk=1, defaults={"search": "searxng", "search_url": api.url})


def test_a_response_can_force_a_web_search_near_the_user(owner, keyed, model, searchable):
    model.will(say("Hi"))
    search = {"type": "web_search_preview"}
    tool = search | {"search_context_size": "low", "user_location": LISBON}
    fields = {"tools": [tool], "tool_choice": search, "background": True}
    assert keyed.send("responses", model=publish(owner).pk, input="Hi", **fields).status_code == 200
    work()
    [asked] = model.asked
    assert asked["tool_choice"]["function"]["name"] == "web_search"
    assert "Lisbon, PT" in asked["messages"][0]["content"]


@pytest.mark.parametrize("options", [{}, {"user_location": {"approximate": LISBON}}])
def test_web_search_options_switch_web_search_on(owner, keyed, model, searchable, options):
    model.will(say("Hi"))
    body = NewCompletion(model=publish(owner).pk, web_search_options=options, **HELLO)
    completion_runs.start(ApiCaller(ApiKey.objects.get()), body)
    work()
    assert "web_search" in offered_tools(model)
    assert ("Lisbon, PT" in model.asked[0]["messages"][0]["content"]) == bool(options)


def test_a_conversation_is_for_the_end_user_that_it_was_made_for(owner, keyed, model):
    model.will(say("Hi"), say("Hi"))
    asked = {"model": publish(owner).pk, "input": "Hi", "background": True}
    talk = keyed.send("conversations", safety_identifier="ana").json()["id"]
    changed = keyed.send(f"conversations/{talk}", metadata={"a": "b"}).json()
    assert set(changed) == {"id", "object", "created_at", "metadata"}
    keyed.send("responses", conversation=talk, **asked)
    keyed.send("responses", safety_identifier="ana", **asked)
    in_conversation, named = Run.objects.values_list("end_user", flat=True)
    assert in_conversation == named != ""


def test_a_gpts_id_stands_for_its_model_only_for_its_editors(owner, keyed):
    default = Model.objects.default()
    Model.objects.create(connection=default.connection, name="large", label="large")
    own = publish(owner, model="large")
    shared = publish(User.objects.named("other"), model="large")
    GPT.objects.filter(pk=shared.pk).update(everyone=True)
    assert keyed.send("assistants", model=own.pk).json()["model"] == "large"
    assert keyed.send("assistants", model=shared.pk).json()["model"] == default.label
