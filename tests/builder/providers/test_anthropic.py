"""Anthropic's Messages API, against a stand-in that enforces its rules."""

import json
import os
import subprocess
import sys

import pytest

from builder.accounts import vault
from builder.lib import event_loop
from builder.providers import client as model_client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.errors import ModelError
from builder.providers.models import Connection
from builder.providers.types import Prompt, ToolCall, ToolDefinition
from runs.engine.models import Step
from tests.support.anthropic_server import AnthropicServer, events, reply, text, thinking, tool_use
from tests.support.factories import Chat, function, publish
from tests.support.sample_files import tall_screenshot
from tests.support.servers import Reply

HELLO = {"role": "user", "content": "Hello"}
TOOL = ToolDefinition(name="order", description="", parameters={"type": "object"})
REDACTED = {"type": "redacted_thinking", "data": "sealed"}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@pytest.fixture
def claude(transactional_db):
    with AnthropicServer() as server:
        Connection.objects.create(
            base_url=server.base_url, api="anthropic", sealed_key=vault.seal("sk-ant")
        ).add_model("claude")
        yield server


@pytest.fixture
def chat_with(client, owner, claude, api):
    def start(**fields):
        fields = {"instructions": "Be brief.", "functions": [function(api)]} | fields
        return Chat.own(client, publish(owner, **fields))

    return start


def complete(server, prompt, base_url=None, key="k"):
    endpoint = model_client.Endpoint(base_url or server.base_url, key, "anthropic")
    accumulator = StreamAccumulator(0)
    event_loop.submit(model_client.complete(endpoint, "claude", prompt, accumulator)).result()
    return accumulator.response()


def kinds(turn):
    return [block["type"] for block in turn["content"]]


def test_blocks_go_back_whole_and_in_order_through_the_conversation(chat_with, claude, api):
    chat = chat_with(tuning={"reasoning_effort": "high"})
    first = [thinking("Two orders"), text("Looking."), tool_use("order", id="7"), REDACTED]
    first += [thinking(""), text(" And:"), tool_use("order", id="8")]
    claude.will(reply(*first), reply(thinking("Both"), text("已发货")), reply(text("Welcome")))
    run = chat.ask("Where are 7 and 8?")
    assert run.answer.text == "已发货"
    assert run.steps.first().response.thinking == "Two orders"
    assert sorted(request.path for request in api.requests) == ["/orders/7", "/orders/8"]
    assert chat.ask("Thanks").answer.text == "Welcome"
    sent = claude.taken[-1]
    assert not claude.refusals
    assert kinds(sent["messages"][1]) == [block["type"] for block in first]
    assert kinds(sent["messages"][3]) == ["thinking", "text"]
    assert sent["thinking"]["type"] == "adaptive"
    assert sent["output_config"] == {"effort": "high"}
    assert claude.requests[-1].headers["x-api-key"] == "sk-ant"


def test_cached_tokens_count_once(chat_with, claude):
    claude.will(reply(text("Hi")))
    step = chat_with().ask().steps.get()
    assert (step.prompt_tokens, step.completion_tokens) == (330, 40)


def test_what_changes_comes_after_the_cached_instructions(chat_with, claude):
    chat = chat_with()
    for _turn in range(6):
        claude.will(reply(tool_use("order", id="7")), reply(text("Shipped")))
        assert chat.ask().status == "done"
    instructions, today = claude.taken[-1]["system"]
    assert instructions == text("Be brief.") | {"cache_control": {"type": "ephemeral"}}
    assert today["text"].startswith("Today is")
    assert "cache_control" in claude.taken[-1]["messages"][-1]["content"][-1]
    assert "thinking" not in claude.taken[-1]
    assert not claude.refusals


def test_thinking_is_dropped_by_the_server_once_what_came_before_has_changed(chat_with, claude):
    chat = chat_with(architecture={"max_steps": 1})
    for _turn in range(2):
        claude.will(reply(thinking("Hm"), tool_use("order", id="7")), reply(text("Shipped")))
        assert chat.ask().answer.text == "Shipped"
    assert len(claude.refusals) == 1
    assert "bound to a different conversation" in claude.refusals[0]


def test_thinking_that_the_server_cannot_verify_is_left_out(chat_with, claude):
    chat = chat_with()
    claude.will(reply(thinking("Hm"), text("One")), reply(text("Two")))
    step = chat.ask().steps.get()
    step.output["extra"]["content_blocks"][0]["signature"] = "of another account"
    step.save()
    assert chat.ask().answer.text == "Two"
    assert kinds(claude.taken[-1]["messages"][1]) == ["text"]


def test_an_older_model_gets_a_budget_and_its_own_limit_and_is_remembered(chat_with, claude):
    claude.be_old()
    claude.will(reply(thinking("Hm"), tool_use("order", id="7")), reply(text("Shipped")))
    assert chat_with(tuning={"reasoning_effort": "high"}).ask().answer.text == "Shipped"
    assert len(claude.refusals) == 2
    assert claude.taken[-1]["max_tokens"] == 16_000
    assert claude.taken[-1]["thinking"] == {"type": "enabled", "budget_tokens": 8000}


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    "asked",
    [
        {"reasoning_effort": "none"},
        {"reasoning_effort": "minimal"},
        {"reasoning_effort": "low", "max_tokens": 50},
        {"reasoning_effort": "low", "tool_choice": "required", "parallel_tool_calls": False},
        {"tool_choice": {"type": "function", "function": {"name": "order"}}},
        {
            "stop": "END",
            "seed": 1,
            "frequency_penalty": 0,
            "temperature": 1,
            "logit_bias": {"5": 1},
        },
    ],
)
def test_settings_are_put_in_terms_that_the_model_takes(claude, asked, is_old):
    if is_old:
        claude.be_old()
    claude.will(reply(text("Hi")))
    assert complete(claude, Prompt([HELLO], [TOOL], settings=asked)).text == "Hi"
    (sent,) = claude.taken
    assert ("tool_choice" in sent) == ("tool_choice" in asked)
    assert ("stop_sequences" in sent) == ("stop" in asked)


def test_a_refused_setting_is_named(chat_with):
    assert "does not accept Temperature" in chat_with(tuning={"temperature": 0.2}).ask().error


@pytest.mark.parametrize("is_old", [False, True])
def test_a_turn_that_another_model_began_is_finished_with_thinking_off(claude, is_old):
    if is_old:
        claude.be_old()
    calls = [ToolCall(id=id, name="order") for id in ("functions.order:0", "x" * 300, "a", "a")]
    messages = [
        {"role": "assistant", "content": "Welcome!"},
        {"role": "user", "content": " "},
        {"role": "assistant", "content": ""},
        HELLO,
        {"role": "assistant", "content": "\n", "tool_calls": [c.as_chat_call() for c in calls]},
        *[call.result_message(result) for call, result in zip(calls, " bcd", strict=True)],
    ]
    claude.will(reply(text("Done")))
    prompt = Prompt(messages, [TOOL], settings={"reasoning_effort": "high"})
    assert complete(claude, prompt).text == "Done"
    assert claude.taken[0].get("thinking", {"type": "disabled"}) == {"type": "disabled"}


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        ("max_tokens", "length limit"),
        ("model_context_window_exceeded", "length limit"),
        ("pause_turn", "Ask it to go on"),
        ("refusal", "content filter"),
    ],
)
def test_no_call_runs_from_a_turn_that_was_stopped(chat_with, claude, api, stop, error):
    chat = chat_with()
    claude.will(reply(thinking("Hm"), tool_use("order", id="7"), stop=stop), reply(text("Hi")))
    assert error in chat.ask().error
    assert not api.requests
    assert chat.ask().answer.text == "Hi"


@pytest.mark.parametrize(
    "fault",
    [
        Reply(OVERLOADED, 529),
        events(OVERLOADED),
        reply(text("Who"), ends=False),
        reply(text("Who"), stop="schema_enforcement_failed"),
    ],
)
def test_a_passing_fault_is_retried(chat_with, claude, fault):
    claude.will(fault, reply(text("Whole")))
    assert chat_with().ask().answer.text == "Whole"


@pytest.mark.parametrize(
    ("stop", "kept"), [("\n", "ab"), (["END", "\n\n"], "ab\ncd"), ("\t", "ab\ncd\n\nef ")]
)
def test_a_stop_sequence_of_whitespace_ends_the_text(claude, stop, kept):
    claude.will(reply(text("ab\ncd\n\nef ")))
    response = complete(claude, Prompt([HELLO], settings={"stop": stop}))
    assert (response.text, response.finish) == (kept, "stop")


@pytest.mark.parametrize(
    "complaint",
    ["Your credit balance is too low.", "You have reached your specified API usage limits."],
)
def test_an_empty_account_is_named(chat_with, claude, complaint):
    claude.will(Reply({"error": {"message": complaint}}, 400))
    assert "run out of credit" in chat_with().ask().error


def test_a_tall_screenshot_is_shrunk_in_each_later_request(chat_with, claude):
    chat = chat_with()
    claude.will(reply(text("A page")), reply(text("Still")))
    chat.ask("What is this?", {"page.png": tall_screenshot()})
    assert chat.ask("And now?").answer.text == "Still"
    assert kinds(claude.taken[-1]["messages"][0]) == ["image", "text"]


def test_parameters_with_names_that_it_refuses_go_by_others(claude):
    properties = {"城市": {"type": "string"}, "$filter": {"type": "string"}, "id": {}}
    parameters = {"type": "object", "properties": properties, "required": ["城市"]}
    tool = ToolDefinition(name="order", description="", parameters=parameters)

    def call_with_each(request):
        schema = request.json["tools"][0]["input_schema"]
        assert schema["properties"][schema["required"][0]]["description"] == "城市."
        return reply(tool_use("order", **dict.fromkeys(schema["properties"], "x")))(request)

    claude.will(call_with_each, reply(text("Done")))
    response = complete(claude, Prompt([HELLO], [tool]))
    (call,) = response.calls
    assert call.parsed_arguments() == dict.fromkeys(properties, "x")
    complete(claude, Prompt([HELLO, response.as_message(), call.result_message("ok")], [tool]))
    sent = claude.taken[-1]
    assert list(sent["messages"][1]["content"][0]["input"]) == list(
        sent["tools"][0]["input_schema"]["properties"]
    )


@pytest.mark.parametrize(
    ("child", "is_enforced"),
    [({"type": "integer", "minimum": 1}, True), ({"type": "object"}, False), ({}, False)],
)
def test_a_schema_is_enforced_or_else_told(claude, child, is_enforced):
    schema = {"type": "object", "properties": {"a": child}}
    claude.will(reply(text("{}")))
    complete(claude, Prompt([HELLO], schema=schema))
    (sent,) = claude.taken
    assert not claude.refusals
    assert ("output_config" in sent) == is_enforced
    assert is_enforced or json.dumps(schema) in sent["system"][0]["text"]


def test_a_whole_message_will_do(claude):
    content = [text("Looking"), tool_use("order", id="7")]
    claude.will(Reply({"type": "message", "content": content, "stop_reason": "tool_use"}))
    response = complete(claude, Prompt([HELLO], [TOOL]), base_url=claude.url)
    assert (response.text, response.calls[0].parsed_arguments()) == ("Looking", {"id": "7"})


def test_no_key_is_sent_where_there_is_none_or_to_where_a_redirect_leads(claude, api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-of-this-machine")
    claude.will(reply(text("Hi")), Reply(b"", 307, {"Location": api.url}))
    complete(claude, Prompt([HELLO]), key="")
    assert not {"x-api-key", "authorization"} & set(claude.requests[0].headers)
    with pytest.raises(ModelError, match="307"):
        complete(claude, Prompt([HELLO]))
    assert not api.requests


def test_the_preset_is_listed_tested_and_saved(client, admin, claude):
    Connection.objects.all().delete()
    assert '"anthropic" selected' in client.get("/settings/connections/new?preset=Anthropic").text
    form = {"base_url": claude.base_url + "/messages", "key": "sk-ant", "api": "anthropic"}
    listing = client.post("/settings/connections/new", form | {"action": "list"}).text
    assert "claude" in listing
    assert "claude-1" not in listing
    claude.will(reply(tool_use("get_weather", city="Lisbon")))
    client.post("/settings/connections/new", form | {"model": "claude"})
    assert Connection.objects.get().models.get().context_size == 200_000


@pytest.mark.processes
def test_the_environment_names_it_and_its_sdk_waits_until_it_is_called(tmp_path):
    script = (
        "import django, os, sys; django.setup(); from django.conf import settings; "
        "print(settings.ENVIRONMENT_BASE_URL, 'anthropic' in sys.modules, "
        "'ANTHROPIC_CUSTOM_HEADERS' in os.environ)"
    )
    variables = {
        "DJANGO_SETTINGS_MODULE": "gptsmith.settings",
        "GPTSMITH_DATA": str(tmp_path),
        "GPTSMITH_MODEL_API": "anthropic",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Secret: 1",
    }
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    assert output.split() == [b"https://api.anthropic.com/v1", b"False", b"False"]


def test_a_stopped_reply_is_charged_for_what_it_wrote(chat_with, claude):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}
    block = {"type": "content_block_start", "index": 0, "content_block": text("word " * 500)}
    claude.will(*[events(start, block)] * 3)
    step = chat_with().ask().steps.get()
    assert step.status == Step.Status.FAILED
    assert step.completion_tokens > 1000
