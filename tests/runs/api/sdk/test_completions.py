import asyncio
import threading

import httpx2
import openai
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.factories import function, tool_results
from tests.support.servers import call, say

HELLO = [{"role": "system", "content": "Rhyme."}, {"role": "user", "content": "Hello"}]
WEATHER = {"type": "function", "function": {"name": "weather", "strict": True}}


@pytest.fixture
def knowing(ai, gpt, store):
    resources = {"file_search": {"vector_store_ids": [store]}}
    return ai.beta.assistants.update(
        gpt, tools=[{"type": "file_search"}], tool_resources=resources
    ).id


def test_a_chat_client_gets_the_gpts_knowledge_streamed_or_not(ai, knowing, model):
    assert ai.models.retrieve(knowing) in ai.models.list().data
    model.will(*[call("search_knowledge", query="lamp"), say("45 ", "days [1]")] * 2)
    whole = ai.chat.completions.create(model=knowing, messages=HELLO, seed=7, n=1)
    assert whole.choices[0].message.content == "45 days [1]"
    assert whole.usage.total_tokens == 240
    assert whole.sources[0]["name"] == "退货.txt"
    assert model.asked[0]["seed"] == 7
    assert "Rhyme." in model.asked[0]["messages"][0]["content"]
    with ai.chat.completions.stream(
        model=knowing, messages=HELLO, stream_options={"include_usage": True}
    ) as chunks:
        streamed = chunks.get_final_completion()
    assert streamed.choices[0].message.content == "45 days [1]"
    assert streamed.usage == whole.usage


def test_a_clients_function_keeps_what_the_gpt_had_found(ai, knowing, model):
    model.will(call("search_knowledge", query="lamp"), call("weather"), say("Done"), say("Again"))
    with ai.chat.completions.stream(model=knowing, messages=HELLO, tools=[WEATHER]) as chunks:
        [first] = chunks.get_final_completion().choices
    assert first.finish_reason == "tool_calls"
    result = {"role": "tool", "tool_call_id": first.message.tool_calls[0].id, "content": "Sunny"}
    again = {"model": knowing, "messages": [*HELLO, first.message, result], "tools": [WEATHER]}
    assert ai.chat.completions.create(**again).choices[0].message.content == "Done"
    assert "45 days" in tool_results(model)[0]
    assert tool_results(model)[1] == "Sunny"
    assert ai.chat.completions.create(**again).choices[0].message.content == "Again"
    assert tool_results(model) == ["Sunny"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_that_needs_approval_is_not_made(site, ai, model, api, stream):
    gpt = site.gpt(functions=[function(api, "pay", "POST")])
    model.will(call("pay", id="7"))
    with pytest.raises(openai.APIError, match="'pay' needs approval, so it was not called"):
        list(ai.chat.completions.create(model=gpt, messages=HELLO, stream=stream))
    assert not api.requests


def test_the_official_mcp_client_asks_and_searches(ai, knowing, model):
    async def use():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {ai.api_key}"})
        transport = streamable_http_client(f"{ai.base_url}mcp/{knowing}", http_client=http)
        async with Client(transport) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            asked = await client.call_tool("ask", {"question": "Lamps?"})
            found = await client.call_tool("search", {"query": "lamp"})
            return names, asked.content[0].text, found.content[0].text

    model.will(call("search_knowledge", query="lamp"), say("45 days [1]"))
    names, asked, found = asyncio.run(use())
    assert names == ["ask", "search"]
    assert asked == "45 days [1]\n\n[1] 退货.txt"
    assert "45 days" in found


def test_a_stop_sequence_can_leave_the_answer_empty(ai, gpt, model):
    model.will(say(""))
    usual = {"stop": ["\n"], "logprobs": False, "top_logprobs": 0, "prompt_cache_retention": "24h"}
    [choice] = ai.chat.completions.create(model=gpt, messages=HELLO, **usual).choices
    assert choice.message.content == ""
    assert choice.finish_reason == "stop"


def test_too_long_a_message_is_the_clients_fault(ai, gpt):
    with pytest.raises(openai.BadRequestError) as caught:
        ai.chat.completions.create(model=gpt, messages=[HELLO[1] | {"content": "word " * 200_000}])
    assert caught.value.code == "context_length_exceeded"


def test_a_stream_leaves_out_thinking_that_came_as_text(ai, gpt, model):
    def streamed(*pieces):
        model.will(say(*pieces))
        for chunk in ai.chat.completions.create(model=gpt, messages=HELLO, stream=True):
            if text := chunk.choices[0].delta.content:
                yield text
                rest.set()

    rest = threading.Event()
    assert "".join(streamed("<th", "ink>Floor 9</thi", "nk>No.")) == "No."
    # The first lone tag comes too late to hold words back. The answer still follows them.
    rest.clear()
    assert "".join(streamed("Floor 9", rest, "</think>", "No.")).endswith("No.")
    assert "".join(streamed("Floor 9", "</think>", "No.")) == "No."
    assert ["".join(streamed("No.")) for _ in range(3)] == ["No."] * 3
