"""The rules of DeepSeek, OpenRouter and Gemini, and one conversation across all three APIs."""

import json
import random
from contextlib import ExitStack

import pytest

from builder.providers.apis.chat_reasoning import merged_details
from builder.providers.models import Connection, Model
from builder.providers.presets import PRESETS_BY_NAME
from tests.support import anthropic_server as claude_says
from tests.support.anthropic_server import AnthropicServer
from tests.support.factories import Chat, function, publish
from tests.support.sample_files import tall_screenshot
from tests.support.servers import Reply, call, delta, fragment, say, stream, usage
from tests.support.vendors import DeepSeekServer, GeminiServer, ResponsesServer

DOWN = [Reply({"error": {"message": "Down"}}, 503)] * 3


@pytest.fixture
def connect(transactional_db):
    """A function that starts a vendor's server, and adds its model under a name."""
    with ExitStack() as servers:

        def start(server_class, name):
            server = servers.enter_context(server_class())
            connection = Connection.objects.create(base_url=server.base_url, api=server.api)
            server.model = connection.add_model(name)
            return server

        yield start


@pytest.fixture
def chat(client, owner, api):
    gpt = publish(owner, functions=[function(api)], tuning={"reasoning_effort": "medium"})
    return Chat.own(client, gpt)


def order_call(id="call_0", **fields):
    return fragment("order", '{"id": "7"}', index=0, id=id, **fields)


def after_thinking(thought, chunk):
    return stream(delta(reasoning_content=thought), chunk, delta("stop"), usage())


def reasoning_sent(server):
    messages = server.taken[-1]["messages"]
    return [
        message.get("reasoning_content") for message in messages if message["role"] == "assistant"
    ]


def test_deepseek_gets_its_reasoning_back_on_every_turn(connect, chat):
    server = connect(DeepSeekServer, "deepseek")
    server.will(after_thinking("Look", order_call()), after_thinking("Tell", delta(content="Sent")))
    chat.ask()
    server.will(say("Welcome"))
    assert chat.ask().answer.text == "Welcome"
    assert reasoning_sent(server) == ["Look", "Tell"]
    assert not server.refusals


def test_deepseek_gets_a_blank_for_a_turn_with_no_reasoning_of_its_own(connect, chat):
    other, server = connect(DeepSeekServer, "other"), connect(DeepSeekServer, "deepseek")
    other.will(after_thinking("Private", delta(content="One")))
    chat.ask()
    server.model.make_default()
    server.will(say("Two"), say("Three"))
    assert [chat.ask().answer.text for _turn in range(2)] == ["Two", "Three"]
    assert reasoning_sent(server) == [" ", " "]
    assert len(server.refusals) == 1


def test_an_answers_reasoning_is_not_sent_without_tools(connect, client, owner):
    server = connect(DeepSeekServer, "deepseek")
    chat = Chat.own(client, publish(owner))
    server.will(after_thinking("Hm", delta(content="One")), say("Two"))
    chat.ask()
    chat.ask()
    assert reasoning_sent(server) == [None]


def test_a_server_that_refuses_its_own_reasoning_gets_none(model, chat):
    refusal = "messages.2.assistant.reasoning_content: property 'reasoning_content' is unsupported"
    model.will(after_thinking("Hm", order_call()), Reply({"message": refusal}, 400), say("Sent"))
    assert chat.ask().answer.text == "Sent"
    assert "reasoning_content" not in model.asked[-1]["messages"][2]


def test_a_parameter_is_dropped_however_late_a_complaint_names_it(model, chat):
    model.will(Reply({"detail": "x " * 10_000 + "stream_options is unknown"}, 422), say("Hi"))
    assert chat.ask().answer.text == "Hi"
    assert "stream_options" not in model.asked[-1]


def test_openrouters_fragments_go_back_as_whole_blocks(model, chat):
    block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "abc", "index": 0}
    pieces = [{"text": "Let", "signature": ""}, {"text": " me look"}, {"signature": "signed"}]
    chunks = [delta(reasoning_details=[block | piece]) for piece in pieces]
    model.will(stream(*chunks, delta(reasoning_details=[sealed]), order_call()), say("Sent"))
    run = chat.ask()
    whole = [block | {"text": "Let me look", "signature": "signed"}, sealed]
    assert model.asked[-1]["messages"][2]["reasoning_details"] == whole
    assert run.steps.first().response.thinking == "Let me look"


@pytest.mark.parametrize("seed", range(30))
def test_blocks_that_are_cut_anywhere_are_merged_to_what_they_were(seed):
    chance = random.Random(seed)
    blocks, fragments = [], []
    for index in range(chance.randrange(1, 6)):
        kind = chance.choice(["text", "summary", "encrypted"])
        head = {"type": f"reasoning.{kind}", "index": index}
        if kind == "encrypted":
            blocks.append(head | {"data": str(index)})
            fragments.append(blocks[-1])
            continue
        pieces = chance.choices(["a", " ", "想", "\n", ""], k=chance.randrange(1, 6))
        blocks.append(head | {kind: "".join(pieces)})
        fragments += [head | {kind: piece} for piece in pieces]
        if chance.random() < 0.5:
            blocks[-1]["signature"] = "signed"
            fragments.append(head | {"signature": "signed"})
    assert merged_details(fragments) == blocks
    assert merged_details(blocks) == blocks


@pytest.mark.parametrize("raw", ["Bad schema", json.dumps({"error": {"message": "Bad schema"}})])
def test_openrouters_real_error_is_shown(model, chat, raw):
    error = {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}
    model.will(Reply({"error": error}, 400))
    assert chat.ask().error.endswith("(400: Bad schema)")


def test_openrouters_404_for_a_model_without_tools_is_not_taken_for_a_wrong_name(model, chat):
    model.will(Reply({"error": {"message": "No endpoints found that support tool use."}}, 404))
    error = chat.ask().error
    assert "cannot use actions" in error
    assert "does not know this model" not in error


@pytest.mark.parametrize(("total", "charged"), [(620, 520), (120, 20), (None, 20), (5, 20)])
def test_thinking_that_is_only_in_the_total_is_charged_once(model, chat, total, charged):
    counts = usage(100, 20)
    counts["usage"]["total_tokens"] = total
    model.will(stream(delta(content="Hi"), delta("stop"), counts))
    assert chat.ask().steps.get().completion_tokens == charged


@pytest.mark.parametrize(("signature", "refusals"), [("signed", 0), ("stale", 2)])
def test_gemini_gets_its_signature_back_or_else_the_stand_in(connect, chat, signature, refusals):
    server = connect(GeminiServer, "gemini")
    extra = {"google": {"thought_signature": signature}}
    server.will(stream(order_call(extra_content=extra)), say("Sent"))
    assert chat.ask().answer.text == "Sent"
    assert len(server.refusals) == refusals


def test_gemini_finishes_a_turn_that_another_model_began(connect, model, chat):
    server = connect(GeminiServer, "gemini")
    Model.objects.set_fallback(server.model)
    model.will(call("order", id="7"), *DOWN)
    server.will(say("Sent"))
    run = chat.ask()
    assert run.answer.text == "Sent"
    assert run.steps.first().response.calls[0].extra == {}


def test_reasoning_of_another_openai_account_is_left_out(connect, chat):
    server = connect(ResponsesServer, "gpt")
    server.will(server.reply("Hm", call=("order", {"id": "7"})), server.reply("So", "Sent"))
    server.sealed.clear()
    assert chat.ask().answer.text == "Sent"


def test_presets_choose_the_api_that_their_models_need():
    apis = {
        name: PRESETS_BY_NAME[name].api for name in ("OpenAI", "Anthropic", "LM Studio", "vLLM")
    }
    assert list(apis.values()) == ["responses", "anthropic", "chat", "chat"]


def a_tool_loop(server, label):
    """Two replies that think: a call, and then an answer."""
    if server.api == "responses":
        return [
            server.reply(f"{label} looks", call=("order", {"id": "7"})),
            server.reply(f"{label} tells", label),
        ]
    if server.api == "anthropic":
        looks, tells = (
            claude_says.thinking(f"{label} looks"),
            claude_says.thinking(f"{label} tells"),
        )
        return [
            claude_says.reply(looks, claude_says.tool_use("order", id="7")),
            claude_says.reply(tells, claude_says.text(label)),
        ]
    return [
        after_thinking(f"{label} looks", order_call(id="functions.order:0")),
        after_thinking(f"{label} tells", delta(content=label)),
    ]


@pytest.mark.parametrize("is_old_claude", [False, True])
def test_one_conversation_moves_between_all_three_apis(connect, chat, api, is_old_claude):
    """Each model answers a message, and each takes over in mid-turn from each of the others."""
    servers = {
        "deepseek": connect(DeepSeekServer, "deepseek"),
        "gpt": connect(ResponsesServer, "gpt"),
        "claude": connect(AnthropicServer, "claude"),
    }
    if is_old_claude:
        servers["claude"].be_old()
    files = {"parcel.png": tall_screenshot()}
    for first, beginner in servers.items():
        for second, finisher in servers.items():
            beginner.model.make_default()
            Model.objects.set_fallback(finisher.model)
            beginner.will(a_tool_loop(beginner, first)[0])
            if finisher is not beginner:
                beginner.will(*DOWN)
            finisher.will(a_tool_loop(finisher, second)[1])
            run = chat.ask("Where is this parcel?", files)
            files = None
            assert (run.status, run.answer.text, run.error) == ("done", second, "")
            assert run.steps.last().name == second
            assert run.steps.last().response.thinking == f"{second} tells"
    assert len(api.requests) == 9
    for label, server in servers.items():
        last = json.dumps(server.taken[-1])
        assert "image/jpeg" in last
        assert f"{label} looks" in last
        for other in set(servers) - {label}:
            assert f"{other} looks" not in json.dumps(server.taken)
            assert f"{other} tells" not in json.dumps(server.taken)
        # Only what a complaint alone can teach is ever refused, and that once.
        assert len(server.refusals) == len(set(server.refusals)) <= 2
