"""What is left in the database of an unstored run's reasoning."""

import pytest
from django.utils import timezone

from builder.accounts.models import ApiKey
from runs.api import reasoning, run_control, tasks
from runs.api.auth import ApiCaller
from runs.api.inputs import IncomingMessage
from runs.api.models import SealedReasoning
from runs.engine.models import Run
from tests.support.api_client import WEATHER, KeyClient
from tests.support.factories import publish, work
from tests.support.servers import call, delta, fragment, stream, usage

THOUGHT_AND_CALL = stream(
    delta(reasoning_content="PRIVATE"),
    fragment("weather", '{"city": "Lisbon"}', index=0, id="c"),
    delta("tool_calls"),
    usage(),
)


def call_of_a_deleted_run(owner, gpt):
    client = KeyClient(ApiKey.objects.issue(owner))
    begun = client.send("responses", model=gpt.pk, input="Hi", tools=[WEATHER], background=True)
    work()
    [item] = client.get(f"/v1/responses/{begun.json()['id']}").json()["output"]
    run = Run.objects.get()
    reasoning.keep(run)
    run_control.delete_with_conversation(run)
    return item["call_id"]


@pytest.fixture
def gpt(owner, model):
    return publish(owner)


def restored(gpt, call_id):
    message = IncomingMessage.call(call_id, "weather", "{}")
    reasoning.restore(ApiCaller(ApiKey.objects.get()), gpt, [message])
    return message.extra.get("reasoning")


def test_it_is_unreadable_without_the_calls_id_and_expires(owner, gpt, model):
    model.will(THOUGHT_AND_CALL)
    call_id = call_of_a_deleted_run(owner, gpt)
    row = str(SealedReasoning.objects.values().get())
    assert "PRIVATE" not in row
    assert call_id.removeprefix("call_") not in row
    tasks.sweep()
    assert restored(gpt, call_id)["message"] == {"reasoning_content": "PRIVATE"}
    SealedReasoning.objects.update(created_at=timezone.now() - reasoning.LIFETIME)
    tasks.sweep()
    assert restored(gpt, call_id) is None


def test_it_goes_with_its_key(owner, gpt, model):
    model.will(THOUGHT_AND_CALL)
    call_of_a_deleted_run(owner, gpt)
    assert SealedReasoning.objects.exists()
    ApiKey.objects.all().delete()
    assert not SealedReasoning.objects.exists()


def test_nothing_is_kept_of_a_call_with_no_reasoning(owner, gpt, model):
    model.will(call("weather", city="Lisbon"))
    call_of_a_deleted_run(owner, gpt)
    assert not SealedReasoning.objects.exists()
