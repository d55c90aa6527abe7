"""Some chat clients offer their own tools with every request, whichever model is chosen."""

import openai
import pytest

from tests.support.servers import say

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

HELLO = [{"role": "user", "content": "Hello"}]
CLOCK = {"name": "get_current_timestamp", "parameters": {"type": "object", "properties": {}}}
NESTED = [{"type": "function", "function": CLOCK}]
OWN_STEPS = {"kind": "chain", "steps": [{"name": "reply", "kind": "reply", "write": True}]}


def by_chat(ai, gpt, **more):
    completion = ai.chat.completions.create(model=gpt, messages=HELLO, tools=NESTED, **more)
    return completion.choices[0].message.content


def by_responses(ai, gpt, **more):
    tools = [{"type": "function", **CLOCK}]
    return ai.responses.create(model=gpt, input=HELLO, tools=tools, **more).output_text


def by_run(ai, gpt, **more):
    threads = ai.beta.threads
    run = threads.create_and_run_poll(
        assistant_id=gpt, thread={"messages": HELLO}, tools=NESTED, poll_interval_ms=20, **more
    )
    return threads.messages.list(run.thread_id).data[0].content[0].text.value


@pytest.mark.parametrize(
    ("architecture", "choices"),
    [
        ({"kind": "single"}, ["auto", "none"]),
        ({"kind": "chain"}, ["auto"]),
        ({"kind": "router"}, ["none"]),
        ({"kind": "machine"}, ["none"]),
        (OWN_STEPS, ["auto", "none"]),
    ],
)
def test_a_gpt_with_steps_answers_without_the_offered_tools(site, ai, model, architecture, choices):
    gpt = site.gpt(architecture=architecture)
    model.routes["/v1/chat/completions"] = say("Hi")
    for ask in (by_chat, by_responses, by_run):
        for choice in choices:
            assert ask(ai, gpt, tool_choice=choice) == "Hi"
        with pytest.raises(openai.BadRequestError) as caught:
            ask(ai, gpt, tool_choice="required")
        assert caught.value.param == "tool_choice"
    assert CLOCK["name"] not in str(model.asked)


def test_offered_tools_do_not_take_away_those_that_the_steps_call(site, ai, api):
    steps = [
        {"name": "found", "kind": "call", "tool": "stock"},
        {"name": "reply", "kind": "reply", "text": "{{found.ok}}"},
    ]
    stock = {"name": "stock", "method": "GET", "url": f"{api.url}/stock"}
    gpt = site.gpt(architecture={"kind": "code", "steps": steps}, functions=[stock])
    assert [ask(ai, gpt).lower() for ask in (by_chat, by_responses, by_run)] == ["true"] * 3
