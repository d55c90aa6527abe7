import asyncio
import json
import random
import time
from unittest.mock import Mock

import pytest

from builder.lib import event_loop
from builder.providers import client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis.base import ModelServerAddress
from builder.providers.apis.chat_completions import ChatCompletionsReader
from builder.providers.builtin import server as builtin
from builder.providers.errors import ModelError
from builder.providers.probe import probe
from builder.providers.types import Prompt
from tests.support.processes import free_port
from tests.support.servers import HANG_UP, Reply, call, delta, fragment, say, stream, usage

A, B = '{"a": 1}', '{"a": 2}'


def complete(server, *replies, key=""):
    server.will(*replies)
    accumulator = StreamAccumulator(10)
    endpoint = client.Endpoint(server.base_url, key)
    event_loop.submit(client.complete(endpoint, "scripted", Prompt([]), accumulator)).result()
    return accumulator.response()


@pytest.mark.parametrize(
    "chunks",
    [
        pytest.param([fragment("f", A, id="x"), fragment("f", B, id="y")], id="no index"),
        pytest.param(
            [fragment("f", A, id="x", index=0), fragment("f", B, id="y", index=0)], id="all index 0"
        ),
        pytest.param([fragment("f", A, id=""), fragment("f", B, id="")], id="empty ids"),
        pytest.param(
            [fragment("f", A, id="x", index=0), fragment("f", B, id="x", index=1)], id="one id"
        ),
        pytest.param(
            [fragment("f"), fragment(None, A), fragment("f"), fragment(None, B)], id="name first"
        ),
        pytest.param(
            [fragment("f", {"a": 1}, index=0), fragment("f", {"a": 2}, index=1)], id="objects"
        ),
        pytest.param(
            [fragment("f", A[:3], id="x"), fragment("f", A[3:], id="x"), fragment("f", B, id="y")],
            id="name repeated",
        ),
    ],
)
def test_every_call_is_found_once_with_its_own_id(model_server, chunks):
    found = complete(model_server, stream(*chunks, delta("stop"))).calls
    assert [(c.name, c.parsed_arguments()) for c in found] == [("f", {"a": 1}), ("f", {"a": 2})]
    assert len({c.id for c in found} - {""}) == 2


@pytest.mark.parametrize("seed", range(50))
def test_calls_survive_any_cutting_and_interleaving(seed):
    chance = random.Random(seed)
    values = ["{", "}", '"}{"', "中文", {"deep": {}}, [{}, {}]]
    wanted = [json.dumps({"v": chance.choice(values), "w": {}}) for _ in range(3)]
    accumulator, left = StreamAccumulator(0), dict(enumerate(wanted))
    reader = ChatCompletionsReader(accumulator)
    for index in left:
        reader.read_object(fragment("f", "", index=index, id=f"c{index}"))
    while left := {index: rest for index, rest in left.items() if rest}:
        index, size = chance.choice(list(left)), chance.randint(1, 4)
        reader.read_object(fragment(None, left[index][:size], index=index))
        left[index] = left[index][size:]
    assert [c.arguments for c in accumulator.response().calls] == wanted


@pytest.mark.parametrize("arguments", ["", None, "null", '{"cut'])
def test_only_parsable_arguments_are_sent_back(model_server, arguments):
    turn = complete(model_server, stream(fragment("f", arguments)))
    assert turn.as_message()["tool_calls"][0]["function"]["arguments"] == "{}"


def test_chunks_without_choices_or_delta_still_count(model_server):
    reply = stream({}, {"choices": [{}]}, delta(content="a\u2028b"), usage(7, 3))
    turn = complete(model_server, reply)
    assert turn.text == "a\u2028b"
    assert turn.usage.total == 10
    assert turn.usage.estimated is False


def test_reasoning_is_shown_once_and_sent_back_unchanged(model_server):
    details = [{"type": "reasoning.text", "text": "Hm"}, {"type": "encrypted", "data": "x"}]
    turn = complete(model_server, stream(delta(reasoning="Hm", reasoning_details=details)))
    assert turn.thinking == "Hm"
    assert turn.as_message()["reasoning_details"] == details


def test_a_server_that_cannot_stream_still_answers(model_server):
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    assert complete(model_server, Reply(whole)).text == "Hi"


@pytest.mark.parametrize(
    "fault",
    [
        Reply({}, 429, {"Retry-After": "0"}),
        Reply(b"<h1>Bad gateway</h1>", 502),
        Reply({"detail": "unknown field stream_options"}, 422),
        HANG_UP,
        stream(delta(content="Who"), done=False),
        Reply((b'data: {"choices": [{"del',)),
        stream(delta(content="Who"), {"error": {"message": "overloaded"}}),
    ],
)
def test_a_passing_fault_is_retried_with_no_doubled_text(model_server, fault):
    assert complete(model_server, fault, say("Whole")).text == "Whole"


@pytest.mark.parametrize(
    ("fault", "advice", "attempts"),
    [
        (Reply({"error": {"message": "Wrong key sk-secret-1"}}, 401), "refused the API key", 1),
        (Reply({}, 404), "often in /v1", 1),
        (Reply({"error": {"code": "insufficient_quota"}}, 429), "out of credit", 1),
        (Reply({}, 429, {"Retry-After": "3600"}), "limiting requests", 1),
        (Reply({}, 500), "had a fault", 3),
        (Reply(b"<html>Welcome</html>"), "not that of an OpenAI-compatible API", 1),
    ],
)
def test_a_lasting_fault_says_what_to_do(model_server, fault, advice, attempts):
    with pytest.raises(ModelError, match=advice) as caught:
        complete(model_server, fault, fault, fault, key="sk-secret-1")
    assert "sk-secret-1" not in str(caught.value)
    assert len(model_server.asked) == attempts


def test_a_connection_with_no_key_sends_none(model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-someone-else")
    complete(model_server, say("Hi"))
    assert "authorization" not in model_server.requests[0].headers


@pytest.mark.parametrize(
    ("reply", "level"),
    [
        (call("get_weather", city="Lisbon"), "success"),
        (say("Sunny"), "warning"),
        (Reply(), "error"),
    ],
)
def test_the_test_button_needs_a_tool_call(model_server, reply, level):
    model_server.will(reply)
    assert (
        event_loop.submit(probe(client.Endpoint(model_server.base_url), "m")).result().level
        == level
    )
    assert model_server.asked[0]["stream"]
    assert model_server.asked[0]["tools"]


def test_a_server_that_is_not_running_is_named_as_the_cause():
    endpoint = client.Endpoint(f"http://127.0.0.1:{free_port()}/v1")
    assert "that it is running" in event_loop.submit(probe(endpoint, "m")).result().message


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        (b"SSH-2.0-Server\r\n", "Cannot reach"),
        (
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n:\n\r\n|zz\r\nx",
            "too long|cut off",
        ),
    ],
)
def test_a_server_that_breaks_http_gets_a_plain_error(model_server, monkeypatch, sent, complaint):
    def serve(handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        for part in sent.split(b"|"):
            handler.wfile.write(part)
            time.sleep(0.05)

    monkeypatch.setattr("tests.support.servers.ApiHandler.do_POST", serve)
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.5)
    with pytest.raises(ModelError, match=complaint):
        complete(model_server)


def test_calls_to_a_built_in_model_say_that_it_loads_and_that_they_wait(
    model_server, monkeypatch, tmp_path
):
    def start(weights):
        child = Mock(**{"process.poll.return_value": None})
        return builtin.RunningServer(weights, child, ModelServerAddress(model_server.base_url, ""))

    monkeypatch.setattr(builtin, "_start", start)
    endpoint = client.Endpoint(builtin=builtin.Weights(tmp_path, 100))
    model_server.will(say("One"), say("Two"))
    phases = ([], [])

    async def call_twice():
        accumulators = [StreamAccumulator(10) for _ in phases]
        for accumulator, seen in zip(accumulators, phases, strict=True):
            accumulator.on_phase = seen.append
        await asyncio.gather(*(client.complete(endpoint, "m", Prompt([]), a) for a in accumulators))

    event_loop.submit(call_twice()).result()
    assert phases == (["loading", "reading", "writing"], ["queued", "reading", "writing"])
