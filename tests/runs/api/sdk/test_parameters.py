"""Parameters that clients send by default are honoured or ignored, and only the rest refused."""

import base64

import openai
import pytest

from tests.support.api_client import CITY, HELLO, WEATHER, output_for
from tests.support.factories import offered_tools, prompt_messages, tool_results
from tests.support.sample_files import png
from tests.support.servers import call, say

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CACHED = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}
OF_OTHER_SERVERS = {"top_k": 40, "min_p": 0.05, "repetition_penalty": 1.1, **CACHED}
OF_OTHER_SERVERS |= {"mirostat": 1, "num_ctx": 4096}
PICTURE_URL = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
PICTURE = {"type": "input_image", "image_url": PICTURE_URL}
ASKED = {"role": "user", "content": "Weather?"}


def nested(name):
    return {"type": "function", "function": {"name": name, "parameters": CITY}}


def pictures_sent(model):
    return str(model.asked[-1]).count("data:image/jpeg")


def test_what_a_chat_completion_ignores_changes_nothing_that_the_model_is_sent(ai, gpt, model):
    model.will(say("Hi"), say("Hi"))
    ai.chat.completions.create(model=gpt, tools=[nested("weather")], **HELLO)
    completion = ai.chat.completions.create(
        model=gpt,
        messages=[{"role": "user", "content": [{"type": "text", "text": "Hello", **CACHED}]}],
        tools=[nested("weather") | CACHED],
        store=True,
        metadata={"app": "shop"},
        prediction={"type": "content", "content": "Hi"},
        prompt_cache_options={"mode": "explicit", "ttl": "30m"},
        service_tier="flex",
        stream_options={"include_obfuscation": True},
        extra_body=OF_OTHER_SERVERS | {"reasoning": {"exclude": True}, "usage": {"include": True}},
    )
    assert completion.choices[0].message.content == "Hi"
    assert model.asked[1] == model.asked[0]


def test_what_a_response_ignores_changes_nothing_that_the_model_is_sent(ai, gpt, model):
    model.will(say("Hi"), say("Hi"))
    ai.responses.create(model=gpt, input="Hello", tools=[WEATHER])
    with ai.responses.stream(
        model=gpt,
        input=[{"role": "user", "content": [{"type": "input_text", "text": "Hello", **CACHED}]}],
        tools=[WEATHER | {"defer_loading": True, "allowed_callers": ["direct"], "async": False}],
        context_management=[{"type": "compaction", "compact_threshold": 1000}],
        include=["web_search_call.action.sources", "reasoning.encrypted_content"],
        max_tool_calls=3,
        reasoning={"summary": "auto"},
        service_tier="priority",
        stream_options={"include_obfuscation": False},
        truncation="disabled",
        extra_body=OF_OTHER_SERVERS,
    ) as events:
        response = events.get_final_response()
    assert response.output_text == "Hi"
    assert (response.service_tier, response.reasoning.summary) == ("default", None)
    assert model.asked[1] == model.asked[0]


def test_a_chat_completion_takes_the_effort_from_a_reasoning_object(ai, gpt, model):
    model.will(say("Hi"))
    ai.chat.completions.create(model=gpt, extra_body={"reasoning": {"effort": "low"}}, **HELLO)
    assert model.asked[0]["reasoning_effort"] == "low"


def test_a_refusal_in_the_history_is_what_the_assistant_said(ai, gpt, model):
    refused = {"role": "assistant", "content": [{"type": "refusal", "refusal": "No"}]}
    model.will(say("Hi"), say("Hi"))
    ai.chat.completions.create(model=gpt, messages=[ASKED, refused, ASKED])
    assert prompt_messages(model) == ["Weather?", "No", "Weather?"]
    ai.responses.create(model=gpt, input=[ASKED, refused, ASKED])
    assert prompt_messages(model) == ["Weather?", "No", "Weather?"]


def test_allowed_tools_narrow_the_requests_tools(ai, gpt, model):
    model.will(say("Hi"), say("Hi"))
    allowed = {"mode": "required", "tools": [{"type": "function", "function": {"name": "weather"}}]}
    ai.chat.completions.create(
        model=gpt,
        tools=[nested("weather"), nested("pay")],
        tool_choice={"type": "allowed_tools", "allowed_tools": allowed},
        **HELLO,
    )
    assert (offered_tools(model), model.asked[-1]["tool_choice"]) == (["weather"], "required")
    only_pay = [{"type": "function", "name": "pay"}]
    ai.responses.create(
        model=gpt,
        input="Hello",
        tools=[WEATHER, WEATHER | {"name": "pay"}],
        tool_choice={"type": "allowed_tools", "mode": "auto", "tools": only_pay},
    )
    assert offered_tools(model) == ["pay"]


def test_with_truncation_disabled_a_history_that_does_not_fit_is_refused(ai, gpt, model):
    model.routes["/v1/chat/completions"] = say("Hi")
    turn = [ASKED | {"content": "word " * 10_000}, {"role": "assistant", "content": "Noted"}]
    history = [*turn * 30, ASKED]
    with pytest.raises(openai.BadRequestError) as caught:
        ai.responses.create(model=gpt, input=history, truncation="disabled")
    assert caught.value.code == "context_length_exceeded"
    assert not model.asked
    assert ai.responses.create(model=gpt, input=history, truncation="auto").output_text == "Hi"


def test_a_store_takes_a_static_chunking_strategy(ai):
    sizes = {"max_chunk_size_tokens": 800, "chunk_overlap_tokens": 400}
    static = {"type": "static", "static": sizes}
    store = ai.vector_stores.create(chunking_strategy=static).id
    added = ai.vector_stores.files.upload_and_poll(
        vector_store_id=store, file=("a.txt", b"Lamps last."), chunking_strategy=static
    )
    assert added.chunking_strategy.type == "other"
    found = ai.vector_stores.search(
        store, query="lamps", rewrite_query=True, ranking_options={"ranker": "none"}
    )
    assert found.data[0].content[0].text == "Lamps last."


@pytest.mark.parametrize(
    ("sent", "param"),
    [
        ({"moderation": {"model": "omni"}}, "moderation"),
        ({"prompt_cache_options": {"prewarm": True}}, "prompt_cache_options.prewarm"),
        ({"include": ["message.output_text.logprobs"]}, "include[0]"),
        ({"tools": [WEATHER | {"async": True}]}, "tools[0].async"),
        ({"tools": [WEATHER | {"allowed_callers": ["programmatic"]}]}, "tools[0].allowed_callers"),
        (
            {"tools": [{"type": "web_search", "filters": {"allowed_domains": ["shop.example"]}}]},
            "tools[0].filters.allowed_domains",
        ),
    ],
)
def test_what_could_make_an_answer_wrong_is_refused(ai, gpt, sent, param):
    with pytest.raises(openai.BadRequestError) as caught:
        ai.responses.create(model=gpt, input="Hello", **sent)
    assert caught.value.param == param


@pytest.mark.parametrize("way", ["previous", "history", "unstored", "with a message"])
def test_a_picture_in_a_functions_output_reaches_the_model(ai, gpt, model, way):
    model.will(call("weather", city="Lisbon"), say("Cloudy"), say("Still"))
    common = {"model": gpt, "tools": [WEATHER], "store": way != "unstored"}
    first = ai.responses.create(input=[ASKED], **common)
    given = [output_for(first, [{"type": "input_text", "text": "Radar"}, PICTURE])]
    if way == "with a message":
        given.append(ASKED)
    if way in ("history", "unstored"):
        second = ai.responses.create(input=[ASKED, *first.output, *given], **common)
    else:
        second = ai.responses.create(input=given, previous_response_id=first.id, **common)
    assert second.output_text == "Cloudy"
    assert (tool_results(model), pictures_sent(model)) == (["Radar"], 1)
    if way != "unstored":
        listed = ai.responses.input_items.list(second.id).data
        [output] = [item.output for item in listed if item.type == "function_call_output"]
        assert ai.files.content(output[1].file_id).read() == png()
        ai.responses.create(input="Now?", previous_response_id=second.id, **common)
        assert pictures_sent(model) == 1


def test_a_picture_in_a_tools_message_reaches_the_model(ai, gpt, model):
    model.will(call("weather", city="Lisbon"), say("Cloudy"), say("Cloudy"))
    common = {"model": gpt, "tools": [nested("weather")]}
    asked = ai.chat.completions.create(messages=[ASKED], **common).choices[0].message
    content = [{"type": "image_url", "image_url": {"url": PICTURE_URL, "detail": "original"}}]
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": content}
    # The first resumes the run, and the second starts from the history alone.
    for _ in range(2):
        ai.chat.completions.create(messages=[ASKED, asked, result], **common)
        assert (tool_results(model), pictures_sent(model)) == (["(picture)"], 1)


def test_a_conversations_output_with_a_picture_can_be_sent_again(ai, gpt, model):
    model.will(call("weather", city="Lisbon"), say("Cloudy"), say("Still"))
    talk = ai.conversations.create().id
    first = ai.responses.create(model=gpt, input=[ASKED], tools=[WEATHER], conversation=talk)
    with pytest.raises(openai.BadRequestError, match="must be PNG"):
        broken = PICTURE | {"image_url": "data:image/png;base64,AAAA"}
        ai.responses.create(model=gpt, input=[output_for(first, [broken])], conversation=talk)
    ai.responses.create(model=gpt, input=[output_for(first, [PICTURE])], conversation=talk)
    items = ai.conversations.items.list(talk, order="asc")
    history = [item.model_dump(exclude_unset=True) for item in items]
    ai.responses.create(model=gpt, input=[*history, ASKED])
    assert pictures_sent(model) == 1
