"""A model's signatures and thinking come back to it, though the client sends only a call's id."""

import json

import pytest

from tests.support.api_client import CITY, WEATHER, output_for
from tests.support.servers import Reply, delta, fragment, say, stream, usage

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

ASKED = {"role": "user", "content": "Weather?"}
NESTED = {"type": "function", "function": {"name": "weather", "parameters": CITY}}
SIGNATURE = {"google": {"thought_signature": "PRIVATE-signature"}}
THINKING = "PRIVATE thinking"
LISBON = ("weather", {"city": "Lisbon"})


def signed_calls(*names_and_arguments):
    """A turn as Gemini gives it, with a signature on its first call alone."""
    chunks = [delta(reasoning_content=THINKING)]
    for index, (name, arguments) in enumerate(names_and_arguments):
        extra = {} if index else {"extra_content": SIGNATURE}
        chunks.append(fragment(name, json.dumps(arguments), index=index, id=f"c{index}", **extra))
    return stream(*chunks, delta("tool_calls"), usage())


def answer_if_signed(request):
    """Gemini's rule for the first call of each step, and DeepSeek's for its thinking."""
    turns = [message for message in request.json["messages"] if message.get("tool_calls")]
    assert turns
    for turn in turns:
        first, *others = (call.get("extra_content") for call in turn["tool_calls"])
        if first != SIGNATURE or any(others) or turn.get("reasoning_content") != THINKING:
            return Reply({"error": {"message": "A call lacks its thought_signature."}}, 400)
    return say("Sunny")


def bare_history(response):
    """What is left of a response's calls in a client that keeps no other field, with outputs."""
    calls = [item for item in response.output if item.type == "function_call"]
    fields = {"type", "call_id", "name", "arguments"}
    outputs = [
        {"type": "function_call_output", "call_id": c.call_id, "output": "25"} for c in calls
    ]
    return [ASKED, *(call.model_dump(include=fields) for call in calls), *outputs]


@pytest.mark.parametrize("streamed", [False, True])
def test_an_unstored_responses_calls_keep_their_reasoning(site, ai, gpt, model, streamed):
    model.will(signed_calls(LISBON, ("weather", {"city": "Porto"})), answer_if_signed)
    common = {"model": gpt, "tools": [WEATHER], "store": False}
    if streamed:
        with ai.responses.stream(input=[ASKED], **common) as events:
            first = events.get_final_response()
    else:
        first = ai.responses.create(input=[ASKED], **common)
    assert "PRIVATE" not in str(first)
    assert ai.responses.create(input=bare_history(first), **common).output_text == "Sunny"


def test_a_chat_completions_calls_keep_their_reasoning_in_later_turns(ai, gpt, model):
    model.will(signed_calls(LISBON), *[answer_if_signed] * 3)
    common = {"model": gpt, "tools": [NESTED]}
    first = ai.chat.completions.create(messages=[ASKED], **common)
    assert "PRIVATE" not in str(first)
    [call] = first.choices[0].message.tool_calls
    bare = call.model_dump(include={"id", "type", "function"})
    history = [
        ASKED,
        {"role": "assistant", "tool_calls": [bare]},
        {"role": "tool", "tool_call_id": call.id, "content": "25"},
    ]
    later = [*history, {"role": "assistant", "content": "Sunny"}, ASKED]
    for messages in (history, history, later):
        completion = ai.chat.completions.create(messages=messages, **common)
        assert completion.choices[0].message.content == "Sunny"


def test_the_signature_of_a_call_that_the_client_never_saw_goes_to_the_next(ai, gpt, store, model):
    model.will(signed_calls(("search_knowledge", {"query": "lamp"}), LISBON), answer_if_signed)
    tools = [WEATHER, {"type": "file_search", "vector_store_ids": [store]}]
    common = {"model": gpt, "tools": tools, "store": False}
    first = ai.responses.create(input=[ASKED], **common)
    assert ai.responses.create(input=bare_history(first), **common).output_text == "Sunny"


def test_a_stored_responses_calls_keep_their_reasoning_in_a_copy(ai, gpt, model):
    model.will(signed_calls(LISBON), *[answer_if_signed] * 3)
    common = {"model": gpt, "tools": [WEATHER]}
    first = ai.responses.create(input=[ASKED], **common)
    output = output_for(first, "25")
    by_reference = [ASKED, {"id": first.output[0].id}, output]
    for given in ({"input": [output], "previous_response_id": first.id}, {"input": by_reference}):
        assert ai.responses.create(store=False, **given, **common).output_text == "Sunny"
    resent = ai.responses.create(input=[*bare_history(first), ASKED], **common)
    assert resent.output_text == "Sunny"
    assert "PRIVATE" not in str(ai.responses.input_items.list(resent.id).data)


@pytest.mark.parametrize("store", [False, True])
def test_reasoning_goes_to_no_other_key_and_no_other_gpt(site, ai, gpt, model, store):
    model.will(signed_calls(LISBON), say("A"), say("B"), say("C"))
    first = ai.responses.create(model=gpt, input=[ASKED], tools=[WEATHER], store=store)
    for client, other_gpt in (
        (site.sdk(site.key("builder")), gpt),
        (site.stranger, site.stranger.beta.assistants.create(model="scripted").id),
        (ai, ai.beta.assistants.create(model="scripted").id),
    ):
        answer = client.responses.create(model=other_gpt, input=bare_history(first), store=False)
        assert answer.status == "completed"
        assert "PRIVATE" not in str(model.asked[-1])
        if client is site.stranger:
            client.beta.assistants.delete(other_gpt)
