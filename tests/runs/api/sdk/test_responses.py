import asyncio
import json
import threading
from contextlib import suppress

import agents
import openai
import pydantic
import pytest

from tests.support.api_client import WEATHER, output_for
from tests.support.factories import function, prompt_messages, tool_results
from tests.support.processes import eventually
from tests.support.servers import call, delta, fragment, say, stream


def on_disk(site, text):
    return text.encode() in site.stored


def test_responses_follow_one_another_and_can_fork(ai, gpt, model):
    model.will(say("One"), say("Two"), say("Three"))
    first = ai.responses.create(model=gpt, input="A", instructions="Rhyme.", metadata={"a": "b"})
    assert first.output_text == "One"
    assert first.usage.total_tokens == 120
    assert model.asked[0]["messages"][0]["content"].startswith("Be brief.\n\nRhyme.")
    assert ai.responses.retrieve(first.id) == first
    assert ai.responses.input_items.list(first.id).data[0].content[0].text == "A"
    second = ai.responses.create(model=gpt, input="B", previous_response_id=first.id)
    ai.responses.create(model=gpt, input="C", previous_response_id=first.id, store=False)
    assert prompt_messages(model) == ["A", "One", "C"]
    assert "Rhyme" not in str(model.asked[-1])
    ai.responses.delete(second.id)
    with pytest.raises(openai.NotFoundError):
        ai.responses.retrieve(second.id)


def test_a_stream_has_remarks_searches_and_citations(ai, gpt, store, model):
    search = fragment("search_knowledge", '{"query": "lamp"}', index=0, id="c")
    gate = threading.Event()
    model.will(
        stream(delta(content="Looking."), search, delta("tool_calls")), say("45 ", gate, "[1]")
    )
    tools, include = (
        [{"type": "file_search", "vector_store_ids": [store]}],
        ["file_search_call.results"],
    )
    with ai.responses.stream(model=gpt, input="Lamps?", tools=tools, include=include) as events:
        seen = []
        for event in events:
            seen.append(event)
            if getattr(event, "delta", "") == "45 ":
                gate.set()
        final = events.get_final_response()
    assert [e.sequence_number for e in seen] == list(range(len(seen)))
    assert [e.delta for e in seen if hasattr(e, "delta")] == ["Looking.", "45 ", "[1]"]
    _remark, searched, answer = final.output
    assert "45 days" in searched.results[0].text
    assert answer.content[0].annotations[0].filename == "退货.txt"
    assert answer.content[0].annotations[0].index == 3


def test_structured_output_follows_the_callers_schema(ai, gpt, model):
    class Order(pydantic.BaseModel):
        number: int

    model.will(say('{"number": 7}'))
    assert ai.responses.parse(model=gpt, input="7", text_format=Order).output_parsed.number == 7
    assert model.asked[0]["response_format"]["json_schema"]["name"] == "Order"


@pytest.mark.parametrize("way", ["previous", "conversation", "history", "unstored"])
def test_function_outputs_go_back_in_every_way(site, ai, gpt, model, way):
    model.will(call("weather", city="北京"), say("Sunny"))
    fields = {"model": gpt, "tools": [WEATHER], "store": way != "unstored"}
    fields |= {"conversation": ai.conversations.create().id} if way == "conversation" else {}
    question = {"role": "user", "content": f"Weather-{way}?"}
    first = ai.responses.create(input=[question], **fields)
    assert json.loads(first.output[0].arguments) == {"city": "北京"}
    history = [question, *first.output] if way in ("history", "unstored") else []
    fields |= {"previous_response_id": first.id} if way == "previous" else {}
    second = ai.responses.create(input=[*history, output_for(first, "25 °C")], **fields)
    assert second.output_text == "Sunny"
    assert second.usage.total_tokens == 120
    assert prompt_messages(model) == [f"Weather-{way}?", None, "25 °C"]
    assert on_disk(site, f"Weather-{way}?") == (way != "unstored")
    if way == "unstored":
        with pytest.raises(openai.NotFoundError):
            ai.responses.retrieve(first.id)
    else:
        assert ai.responses.retrieve(first.id) == first


def test_an_output_with_no_call_is_refused(ai, gpt):
    stray = {"type": "function_call_output", "call_id": "call_9", "output": "x"}
    with pytest.raises(openai.BadRequestError, match="call_9"):
        ai.responses.create(model=gpt, input=[stray])


def test_a_call_that_needs_approval_waits_for_it_and_is_sent_once(site, ai, model, api):
    gpt = site.gpt(functions=[function(api, "pay", "POST")])
    model.will(call("pay", id="7"), call("pay", id="7"), say("Paid"))
    assert (
        "needs approval" in ai.responses.create(model=gpt, input="Pay", store=False).error.message
    )
    first = ai.responses.create(model=gpt, input="Pay")
    assert first.output[0].name == "gptsmith_approval"
    assert not api.requests
    allow = {"model": gpt, "input": [output_for(first, "allow")], "previous_response_id": first.id}
    assert ai.responses.create(**allow).output_text == "Paid"
    with pytest.raises(openai.BadRequestError, match="answered"):
        ai.responses.create(**allow)
    assert len(api.requests) == 1


def test_a_background_response_is_queued_and_can_be_streamed_later(ai, gpt, model):
    model.will(say("Later"))
    begun = ai.responses.create(model=gpt, input="A", background=True)
    assert begun.status == "queued"
    assert list(ai.responses.retrieve(begun.id, stream=True))[-1].response.output_text == "Later"


def test_a_background_response_can_be_cancelled(ai, gpt, model):
    gate = threading.Event()
    model.will(say("Never", gate))
    begun = ai.responses.create(model=gpt, input="B", background=True)
    eventually(lambda: len(model.asked) == 1)
    assert ai.responses.cancel(begun.id).status == "cancelled"
    gate.set()


def test_a_conversations_items_can_be_edited_and_reach_the_model(ai, gpt, model):
    talks, items = ai.conversations, ai.conversations.items
    talk = talks.create(items=[{"role": "developer", "content": "Be kind."}]).id
    assert talks.update(talk, metadata={"a": "b"}) == talks.retrieve(talk)
    [added] = items.create(talk, items=[{"role": "user", "content": "Oops"}]).data
    assert items.retrieve(added.id, conversation_id=talk) == added
    items.delete(added.id, conversation_id=talk)
    model.will(say("One"), say("Two"))
    for text in "AB":
        ai.responses.create(model=gpt, input=text, conversation=talk)
    assert prompt_messages(model) == ["A", "One", "B"]
    assert "Be kind." in str(model.asked[-1])
    items.delete(items.list(talk).data[0].id, conversation_id=talk)
    assert [i.content[0].text for i in items.list(talk, limit=2)] == ["B", "One", "A", "Be kind."]
    assert talks.delete(talk).deleted


def test_openai_agents_completes_a_streamed_tool_loop(ai, gpt, model):
    @agents.function_tool
    def weather(city: str) -> str:
        return f"Sunny in {city}"

    async def loop():
        client = openai.AsyncOpenAI(base_url=ai.base_url, api_key=ai.api_key)
        served = agents.OpenAIResponsesModel(gpt, client)
        agent = agents.Agent(name="Agent", instructions="Help.", tools=[weather], model=served)
        result = agents.Runner.run_streamed(agent, "Weather?")
        return [event async for event in result.stream_events()] and result.final_output

    agents.set_tracing_disabled(True)
    model.will(call("weather", city="Lisbon"), say("It is ", "sunny."))
    assert asyncio.run(loop()) == "It is sunny."
    assert tool_results(model) == ["Sunny in Lisbon"]


def test_a_stream_begun_later_does_not_join_two_tries(ai, gpt, model):
    cut, rest = threading.Event(), threading.Event()
    model.will(stream(delta(content="Half"), cut, done=False), say("Other", rest))
    begun, pieces = ai.responses.create(model=gpt, input="A", background=True), []
    with suppress(openai.APIError), ai.responses.retrieve(begun.id, stream=True) as events:
        for event in (e for e in events if hasattr(e, "delta")):
            pieces.append(event.delta)
            (rest if cut.is_set() else cut).set()
    rest.set()
    assert pieces == ["Half"]
