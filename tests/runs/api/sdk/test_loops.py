"""Tool loops that the client runs, in the ways that real programs run them."""

import asyncio
import base64

import agents
import openai
import pydantic
import pytest

from tests.support.api_client import WEATHER, output_for
from tests.support.factories import prompt_messages, tool_results
from tests.support.sample_files import png
from tests.support.servers import Reply, call, say

ASKED = {"role": "user", "content": "Weather?"}


def system(model):
    return model.asked[-1]["messages"][0]["content"]


@pytest.fixture
def first(ai, gpt, model):
    model.will(call("weather", city="Lisbon"))
    return ai.responses.create(model=gpt, input=[ASKED], tools=[WEATHER])


@pytest.mark.parametrize(
    ("way", "same_gpt"),
    [("chat", True), ("session", True), ("previous", False), ("conversation", False)],
)
def test_openai_agents_hands_off(ai, gpt, model, way, same_gpt):
    class Order(pydantic.BaseModel):
        number: int

    other = gpt if same_gpt else ai.beta.assistants.create(model="scripted").id
    kind = agents.OpenAIChatCompletionsModel if way == "chat" else agents.OpenAIResponsesModel

    async def connect():
        async with openai.AsyncOpenAI(base_url=ai.base_url, api_key=ai.api_key) as client:
            return await talk(client)

    async def talk(client):
        clerk = agents.Agent(
            "clerk", instructions="Find it.", output_type=Order, model=kind(other, client)
        )
        desk = agents.Agent(
            "desk", instructions="Pass it on.", handoffs=[clerk], model=kind(gpt, client)
        )
        memory = {
            "previous": {"auto_previous_response_id": True},
            "conversation": {"conversation_id": ai.conversations.create().id},
            "session": {"session": agents.OpenAIConversationsSession(openai_client=client)},
        }.get(way, {})
        order = (await agents.Runner.run(desk, "Order?", **memory)).final_output
        assert "Find it." in system(model)
        assert "Pass it on." not in system(model)
        assert [m["role"] for m in model.asked[-1]["messages"][1:]] == ["user", "assistant", "tool"]
        await agents.Runner.run(desk, "Thanks", **memory)
        return order.number

    agents.set_tracing_disabled(True)
    model.will(call("transfer_to_clerk"), say('{"number": 7}'), say("Bye"))
    assert asyncio.run(connect()) == 7
    assert ('{"number": 7}' in prompt_messages(model)) == (way in ("conversation", "session"))


def test_a_history_that_the_client_rewrote_is_the_one_that_is_sent(ai, gpt, model, first):
    model.will(say("Sunny"))
    history = [ASKED | {"content": "Redacted"}, *first.output, output_for(first, "25")]
    ai.responses.create(model=gpt, input=history, tools=[WEATHER])
    assert prompt_messages(model) == ["Redacted", None, "25"]


def test_outputs_can_come_with_a_message(ai, gpt, model, first):
    model.will(say("Sunny"))
    given = [output_for(first, "25"), {"role": "user", "content": "In French"}]
    ai.responses.create(model=gpt, input=given, previous_response_id=first.id)
    assert tool_results(model) == ["25"]
    assert prompt_messages(model)[-1] == "In French"
    assert ai.responses.retrieve(first.id) == first


def test_outputs_can_be_sent_again_after_a_failure(ai, gpt, model, first):
    model.will(Reply({"error": {"message": "No"}}, 400), say("Sunny"), say("Hot"))
    again = {"model": gpt, "previous_response_id": first.id, "tools": [WEATHER]}
    assert ai.responses.create(input=[output_for(first, "25")], **again).status == "failed"
    second = ai.responses.create(input=[output_for(first, "26")], **again)
    assert second.output_text == "Sunny"
    assert prompt_messages(model) == ["Weather?", None, "26"]
    ai.responses.create(model=gpt, input="So?", previous_response_id=second.id, store=False)
    assert prompt_messages(model) == ["Weather?", None, "26", "Sunny", "So?"]


def test_an_unstored_response_knows_the_calls_before_it(ai, gpt, model, first):
    model.will(say("Unstored"), say("Sunny"), say("Hot"))
    answering = {"input": [output_for(first, "25")], "previous_response_id": first.id}
    assert ai.responses.create(model=gpt, store=False, **answering).output_text == "Unstored"
    second = ai.responses.create(model=gpt, **answering)
    ai.responses.create(model=gpt, input="So?", previous_response_id=second.id, store=False)
    assert prompt_messages(model) == ["Weather?", None, "25", "Sunny", "So?"]


@pytest.mark.parametrize("way", ["add", "delete"])
def test_a_conversation_is_not_stuck_on_a_call(ai, gpt, model, way):
    model.will(call("weather", city="Lisbon"), say("Hi"))
    talk, items = ai.conversations.create().id, ai.conversations.items
    first = ai.responses.create(model=gpt, input=[ASKED], tools=[WEATHER], conversation=talk)
    if way == "add":
        [added] = items.create(talk, items=[output_for(first, "25")]).data
        assert items.retrieve(added.id, conversation_id=talk) == added
    else:
        items.delete(first.output[0].id, conversation_id=talk)
    assert ai.responses.create(model=gpt, input="So?", conversation=talk).output_text == "Hi"
    assert (tool_results(model) == ["25"]) == (way == "add")
    assert ai.responses.retrieve(first.id) == first


def test_a_clients_rounds_do_not_count_against_the_step_limit(site, ai, model):
    gpt = site.gpt(architecture={"kind": "agent", "max_steps": 1})
    model.routes["/v1/chat/completions"] = call("weather", city="Lisbon")
    last = ai.responses.create(model=gpt, input=[ASKED], tools=[WEATHER])
    for _ in range(3):
        given = {"input": [output_for(last, "25")], "previous_response_id": last.id}
        last = ai.responses.create(model=gpt, tools=[WEATHER], **given)
    assert last.output[0].name == "weather"


def test_items_can_be_given_by_reference(site, ai, gpt, model):
    model.will(say("One"), say("Two"))
    [said] = ai.responses.create(model=gpt, input="A").output
    history = [ASKED, {"type": "item_reference", "id": said.id}, ASKED]
    ai.responses.create(model=gpt, input=history)
    assert prompt_messages(model) == ["Weather?", "One", "Weather?"]
    with pytest.raises(openai.NotFoundError):
        site.stranger.conversations.create(items=history)


def test_a_forced_function_has_the_name_that_the_model_is_offered(ai, gpt, model):
    model.will(say("Hi"))
    choice = {"type": "function", "name": "ask_user"}
    ai.responses.create(model=gpt, input="A", tools=[WEATHER | choice], tool_choice=choice)
    [asked] = model.asked
    assert asked["tool_choice"]["function"]["name"] == asked["tools"][0]["function"]["name"]


def test_a_conversations_pictures_can_be_sent_again(site, ai, gpt, model):
    url = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    picture = ASKED | {"content": [{"type": "input_image", "image_url": url}]}
    talk = ai.conversations.create(items=[picture]).id
    history = [item.model_dump(exclude_unset=True) for item in ai.conversations.items.list(talk)]
    model.will(say("Black"))
    ai.responses.create(model=gpt, input=history)
    assert "data:image/jpeg" in str(prompt_messages(model))
    with pytest.raises(openai.NotFoundError):
        site.stranger.conversations.create(items=history)
