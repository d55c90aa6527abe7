import random

import pytest
from django.apps import apps
from pydantic import ValidationError

from builder.accounts.models import ApiKey
from builder.gpts import spec_changes
from builder.gpts.spec import FORMAT, Spec
from gptsmith import cleanup
from runs.engine.models import Snapshot
from tests.support.api_client import KeyClient
from tests.support.factories import Chat, publish, work
from tests.support.servers import call, say

LONG = "Be kind. " * 22_223


def stored_characters():
    return sum(len(str(row)) for table in apps.get_models() for row in table.objects.values_list())


@pytest.mark.parametrize("way", ["link", "own chat", "preview", "edited preview", "API"])
def test_a_message_to_a_large_gpt_stores_little(owner, client, model, way):
    gpt = publish(owner, instructions=LONG)
    link, key = gpt.links.create(), KeyClient(ApiKey.objects.issue(owner))
    if way == "edited preview":
        with gpt.editing() as draft:
            draft.name, draft.instructions = "Renamed", f"{LONG} And brief."
    for number in range(2):
        model.will(say("Hi"))
        before = stored_characters()
        if way == "API":
            key.run(gpt, additional_instructions=f"Visit {number}.", temperature=number)
        elif way == "link":
            Chat.visit(link).ask()
        else:
            Chat(client, f"/g/{gpt.pk}" + ("/preview" if "preview" in way else "")).ask()
        assert stored_characters() - before < 5000
        assert model.asked[-1]["messages"][0]["content"].startswith(LONG)


def test_a_draft_is_stored_once_and_its_prompts_can_still_be_read(owner, client, model):
    gpt = publish(owner)
    with gpt.editing() as draft:
        draft.instructions = LONG
    chat = Chat(client, f"/g/{gpt.pk}/preview")
    model.will(say("Hi"), say("Hi"))
    step = chat.ask().steps.get()
    before = stored_characters()
    chat.ask()
    assert stored_characters() - before < 5000
    with gpt.editing() as draft:
        draft.instructions = "Changed since."
    assert f"{LONG}\n\nToday is" in client.get(f"/steps/{step.pk}/sent").text
    cleanup.tidy()
    assert Snapshot.objects.count() == 1
    client.delete(chat.path)
    cleanup.tidy()
    assert not Snapshot.objects.exists()


def test_a_threads_run_keeps_its_spec_when_its_assistant_is_deleted(owner, model):
    gpt = publish(owner, instructions="Be kind.", functions=[{"kind": "client", "name": "stock"}])
    key = KeyClient(ApiKey.objects.issue(owner))
    model.will(call("stock"), say("Three"))
    run = key.run(gpt, additional_instructions="Be brief.").json()
    key.delete(f"/v1/assistants/{gpt.pk}")
    at = f"threads/{run['thread_id']}/runs/{run['id']}"
    waiting = key.get(f"/v1/{at}").json()
    assert waiting["instructions"] == "Be kind.\n\nBe brief."
    [asked] = waiting["required_action"]["submit_tool_outputs"]["tool_calls"]
    key.send(f"{at}/submit_tool_outputs", tool_outputs=[{"tool_call_id": asked["id"]}])
    work()
    assert key.get(f"/v1/{at}").json()["status"] == "completed"
    assert model.asked[-1]["messages"][0]["content"].startswith("Be kind.\n\nBe brief.")


def test_stored_specs_say_their_format_and_a_newer_one_is_refused(owner):
    gpt = publish(owner)
    assert gpt.draft["format"] == FORMAT
    assert gpt.published.frozen["format"] == FORMAT
    with pytest.raises(ValidationError, match="newer GPTsmith"):
        Spec.model_validate(gpt.draft | {"format": FORMAT + 1})


@pytest.mark.parametrize("seed", range(30))
def test_changes_give_back_the_spec_that_they_were_taken_from(seed):
    chance = random.Random(seed)
    kinds = [["", "a", "ab", "b"], [[], [1], [1, 2], [2]], [None, {}, {"a": 1}], [False, True]]
    base, new = ({str(n): chance.choice(kinds[n % 4]) for n in range(12)} for _ in range(2))
    assert spec_changes.applied(base, spec_changes.between(base, new)) == new
    assert spec_changes.applied({}, spec_changes.between({}, new)) == new
    assert not spec_changes.between(new, new)
