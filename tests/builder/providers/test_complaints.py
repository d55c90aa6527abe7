"""A model server's refusal of a setting is put into words, in each shape that servers give it."""

import pytest

from builder.lib import event_loop
from builder.providers import client as model_client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.errors import ModelError
from builder.providers.types import Prompt
from tests.support.factories import Chat, publish
from tests.support.servers import Reply, stream

SETTINGS = {
    "temperature": 0.2,
    "top_p": 0.5,
    "reasoning_effort": "low",
    "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}},
}
TEMPERATURE = "This model does not accept Temperature. Clear it under Advanced → Model."
EFFORT = "does not accept Reasoning effort"
SCHEMA = "does not accept the JSON schema for the answer"
UNEXPLAINED = "The model server refused the request."


def refusal(message, param=None, status=400):
    return Reply({"error": {"message": message, "param": param}}, status)


def failure(server, api, reply, settings=SETTINGS):
    server.routes["/v1/responses"] = server.routes["/v1/chat/completions"] = reply
    endpoint = model_client.Endpoint(server.base_url, "", api_name=api)
    prompt = Prompt([], settings=settings)
    with pytest.raises(ModelError) as caught:
        event_loop.submit(
            model_client.complete(endpoint, "m", prompt, StreamAccumulator(1))
        ).result()
    return str(caught.value)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refusal("Unsupported parameter: 'temperature' is not…", "temperature"), TEMPERATURE),
        (refusal("Unsupported value: 'temperature' does not support 0.2"), TEMPERATURE),
        (refusal("`temperature` may only be 1 when reasoning_effort is set"), TEMPERATURE),
        (refusal("Not supported with this model.", "reasoning_effort"), EFFORT),
        (refusal("Unsupported value: 'low' is not supported", "reasoning.effort"), EFFORT),
        (refusal("Unrecognized request argument supplied: reasoning_effort"), EFFORT),
        (refusal("Unknown parameter: 'reasoning'."), EFFORT),
        (refusal('"llama3.1:8b" does not support thinking'), EFFORT),
        (refusal('think value "low" is not supported for this model', status=500), EFFORT),
        (refusal("[{'loc': ('body', 'reasoning_effort'), 'input': 'temperature'}]"), EFFORT),
        (Reply({"detail": [{"loc": ["body", "temperature"], "msg": "Extra"}]}, 422), TEMPERATURE),
        (refusal("In context=(), 'required' is required", "text.format.schema"), SCHEMA),
        (refusal("Invalid schema for response_format 'a'", "response_format"), SCHEMA),
        (refusal("This response_format type is unavailable now"), SCHEMA),
        (stream({"error": {"message": "The provided JSON schema contains features…"}}), SCHEMA),
        (refusal("Unsupported parameter", "top_p"), "does not accept top_p"),
        (refusal("Invalid JSON schema for function 'temperature'"), UNEXPLAINED),
        (refusal("Too long, at this temperature", "messages"), UNEXPLAINED),
        (refusal("[{'loc': ('body', 'messages'), 'input': {'temperature': 0.2}}]"), UNEXPLAINED),
        (refusal("The reasoning_content in the thinking mode must be passed back"), UNEXPLAINED),
    ],
)
def test_a_refused_setting_is_named_and_not_tried_again(model_server, api, reply, advice):
    assert advice in failure(model_server, api, reply)
    assert len(model_server.requests) == 1


def test_a_setting_that_was_not_sent_is_not_blamed(model_server):
    assert UNEXPLAINED in failure(model_server, "chat", refusal("Bad temperature"), settings={})


@pytest.mark.parametrize(
    ("api", "message", "is_advised"),
    [
        ("chat", "This model is only supported in v1/responses and not here.", True),
        ("chat", "Function tools are not supported. Please use /v1/responses instead.", True),
        ("chat", "Bad request. See https://docs.example/api/responses for help.", False),
        ("chat", "This model works with neither /v1/chat/completions nor /v1/responses.", False),
        ("responses", "Invalid URL (POST /v1/responses)", False),
        ("responses", "You may not use /v1/responses with this model.", False),
    ],
)
def test_the_responses_api_is_advised_only_where_it_helps(model_server, api, message, is_advised):
    said = failure(model_server, api, refusal(message, status=404))
    assert ("needs the Responses API" in said) == is_advised


def test_only_a_builder_is_sent_to_the_editor(client, owner, model):
    gpt = publish(owner, tuning={"temperature": 0.2})
    model.routes["/v1/chat/completions"] = refusal("Unsupported", "temperature")
    own, visit = Chat.own(client, gpt), Chat.visit(gpt.links.create())
    own.ask()
    visit.ask()
    assert TEMPERATURE in own.page
    assert "could not be finished" in visit.page
    assert "Advanced" not in visit.page
